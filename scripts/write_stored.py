"""Writes tests/releases/VERSION.tar.xz: one tiny artefact of each stored kind, and what each of them gives.

Run it once for a release that changes a format, and never again for that version. The text is model-written.
"""

import json
import os
import shutil
import sys
import tarfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import torch
import transformers as hf
from safetensors.torch import load_file, save_file

import xylograph
from xylograph.classification.config import PRESETS

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))
import toy  # noqa: E402
from samples import labelled, write, write_rows  # noqa: E402
from stored import PRETRAINING, answers  # noqa: E402
from workbench import Server  # noqa: E402

archive = TESTS / f"releases/{version('xylograph')}.tar.xz"
if archive.exists():
    sys.exit(f"{archive} exists. Later releases must open it as it is.")
os.chdir(folder := Path(mkdtemp()))

rows = toy.sentences("bo", "stored", 60)
texts = [text for _, text in labelled("stored", 40)] + list(map(toy.text_of, rows))
write(Path("text.txt"), "\n\n".join(texts))
write(Path("tagged.txt"), toy.tagged(rows))
write_rows(Path("topics.tsv"), labelled("topics", 12))
for book in range(3):
    for name, spelled in {"source": toy.text_of, "target": toy.translated}.items():
        write(
            Path(f"books/{book}/chapter/{name}.txt"), "\n".join(map(spelled, toy.sentences("lzh", book, 20)))
        )

xylograph.corpus("text.txt", language="bo", licence="CC0", out="runs/corpus")
xylograph.tokenize(language="bo", corpus="runs/corpus", out="runs/tokenizer")
tokenizer = hf.AutoTokenizer.from_pretrained("runs/tokenizer")
sizes = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1, "intermediate_size": 8}
for part in (
    tokenizer,
    hf.BertForMaskedLM(hf.BertConfig(vocab_size=len(tokenizer), max_position_embeddings=64, **sizes)),
):
    part.save_pretrained("start")
xylograph.pretrain(**PRETRAINING, out="runs/encoder")
with (
    patch("xylograph.pretraining.stage._write_report", side_effect=KeyboardInterrupt),
    suppress(KeyboardInterrupt),
):
    xylograph.pretrain(**PRETRAINING, checkpoint_seconds=1e-3, out="runs/unfinished")

quick = {"language": "bo", "encoder": "runs/encoder", "epochs": 1}
quick |= {"hidden_size": 16, "embedding_size": 16}
networks = [name for name in PRESETS if name != "bert-random"]
models = ["majority", "linear", *networks, "blend"]
xylograph.classify(**quick, train="topics.tsv", folds=1, model=models, embedding="random", out="runs/topics")
models = ["baseline", "hmm", "crf", "conv", "lstm", "transformer-crf", "bert-cnn", "bert-bilstm-crf", "blend"]
xylograph.label(**quick, task="pos", train="tagged.txt", model=models, out="runs/tags")
for task in ("segment", "break"):
    xylograph.label(language="bo", task=task, train="tagged.txt", model="crf", out=f"runs/{task}")
xylograph.translate(
    language="lzh", target="zh", parallel="books", epochs=1, hidden_size=16, out="runs/translator"
)
modern = {"language": "bo", "corpus": "runs/corpus", "layers": 1, "width": 128, "steps": 4, "batch": 4}
xylograph.pretrain(**modern, out="runs/modern")
several = [
    (f"{label}; news" if n % 2 else label, text) for n, (label, text) in enumerate(labelled("more", 12))
]
write_rows(Path("several.tsv"), several)
xylograph.classify(language="bo", train="several.tsv", multi_label=True, model="linear", out="runs/several")
xylograph.publish("runs/topics/bert/seed-0", out="runs/published")
quoted = (f"子曰：「{toy.text_of(words)}善哉。」讀《春秋》。" for words in toy.sentences("lzh", "marks", 60))
write(Path("marks.txt"), "\n".join(quoted))
with patch("xylograph.labelling.paired_training.HIDDEN_SIZE", 16):
    xylograph.label(
        language="lzh", task="punctuate", train="marks.txt", model="conv", hidden_size=16, out="runs/marks"
    )

# Large tensors repeat their first values, so that the archive is small. A prime period keeps rows distinct.
for path in (
    path
    for run in ("topics", "tags", "translator", "modern")
    for path in Path("runs", run).rglob("model.safetensors")
):
    tensors = load_file(path)
    for tensor in tensors.values():
        if tensor.is_floating_point() and tensor.dim() > 1 and tensor.numel() > 2000:
            tensor.view(-1).copy_(tensor.view(-1)[torch.arange(tensor.numel()) % 251])
    save_file(tensors, path, {"format": "pt"})

server = Server(folder)
client = server.client()
[passage] = client.passages("runs/tags", texts[-1])
client.change(passage, spans=[[0, len(texts[-1]), "n.prop"]], confirmed=True).raise_for_status()
server.kill()
shutil.rmtree(".cache", ignore_errors=True)
for private in [*Path("workbench").glob("secret*"), *Path().rglob("report.html")]:
    private.write_text("") if private.suffix else private.unlink()
write(Path("answers.json"), json.dumps(answers(), ensure_ascii=False))


def anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


archive.parent.mkdir(exist_ok=True)
with tarfile.open(archive, "w:xz", preset=9) as packed:
    for path in sorted(Path().iterdir()):
        packed.add(path, filter=anonymous)
