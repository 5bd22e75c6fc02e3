"""The label stage, as a user runs it."""

import json
import random
import re
import shlex

import datasets
import numpy as np
import pytest
import toy
from samples import LZH, documents, han, run, snapshot, write
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

import xylograph
from xylograph.data.examples import Example, Span
from xylograph.labelling.config import LabelConfig
from xylograph.labelling.dataset import LabellingDataset
from xylograph.labelling.splits import read_splits, split_off_dev
from xylograph.nn.vectors import trained_source


def paragraphs(seed, count):
    rows = toy.sentences("lzh", seed, 4 * count)
    return "".join("".join(map(toy.text_of, rows[at : at + 4])) + "\n" for at in range(0, len(rows), 4))


@pytest.mark.parametrize("task", ["segment", "pos", "ner", "break", "punctuate"])
@pytest.mark.parametrize("language", ["lzh", "bo"])
def test_every_task_in_both_scripts(crf, language, task):
    metrics = json.loads((crf(language, task) / "metrics.json").read_text())
    trivial, strong = (row["test"]["f1"]["mean"] for row in metrics["comparison"])
    assert [row["model"] for row in metrics["comparison"]] == ["baseline", "crf"]
    assert {"precision", "recall", "f1", "per_class"} <= metrics["dev"].keys() & metrics["test"].keys()
    assert strong == metrics["test"]["f1"] > 0.97
    assert trivial == 1 if task == "ner" else 0 < trivial < 0.8


def test_the_command_picks_a_model_and_then_redoes_nothing(tmp_path):
    write(tmp_path / "plain.txt", paragraphs(0, 60))
    command = shlex.split(
        "label --task punctuate --language lzh --train plain.txt --epochs 2 --seeds 2 --out out"
    )
    status, table, log = run(*command, cwd=tmp_path)
    assert status == 0, log
    assert [line.split()[0] for line in table.splitlines()[1:5]] == [
        "baseline",
        "crf",
        "conv",
        "blend",
    ]
    assert "No dev set was given" in log and "character tags F1" in table and "±" in table
    before = snapshot(tmp_path / "out")
    assert run(*command, cwd=tmp_path)[1] == table
    assert snapshot(tmp_path / "out") == before
    text = "孔子問禮而顏回不知天下也".encode()
    assert (
        run("predict", "out", "--format", "text", stdin=text, cwd=tmp_path)[1]
        == "孔子問禮而，顏回不知天下也。\n"
    )


@pytest.mark.parametrize("model", ["crf", "bilstm-crf"])
def test_a_borrowed_dev_set_is_learnt_after_it_is_scored(tmp_path, model):
    late = [[("孔子", "nr"), ("謂", "v"), ("甲乙", "t"), ("。", "w")]] * 40
    train = write(tmp_path / "train.txt", toy.tagged([*toy.sentences("lzh", 0, 150), *late]))
    metrics = xylograph.label(
        language="lzh",
        task="pos",
        train=train,
        model=model,
        batch=32,
        epochs=3,
        rate=0.01,
        out=tmp_path / "out",
    )
    assert metrics["dev"]["per_class"]["t"]["f1"] == 0
    assert toy.found(xylograph.load(tmp_path / "out").predict("孔子謂甲乙。")) == late[0]


def test_dev_starts_where_a_piece_does():
    examples = [Example("子曰", "", line, (Span(0, 2, "x"),), f"piece {line // 7}") for line in range(100)]
    train, dev = split_off_dev(examples)
    assert (train + dev, dev[0].line) == (examples, 91)


def test_one_long_line_is_enough(tmp_path):
    train = write(tmp_path / "line.txt", paragraphs(0, 30).replace("\n", ""))
    assert (
        xylograph.label(language="lzh", task="break", train=train, model="crf", out=tmp_path / "out")["dev"][
            "f1"
        ]
        > 0.95
    )


def test_a_crf_learns_as_much_from_running_text_as_from_lines(tmp_path):
    rng, letters, finals = random.Random(0), han("letters", 200), "也矣焉乎哉耳邪兮"

    def clauses(count):
        return [
            "".join(rng.choices(letters, k=rng.randint(2, 9))) + rng.choice(finals) + "。"
            for _ in range(count)
        ]

    train, dev = clauses(600), write(tmp_path / "dev.txt", "".join(clauses(100)))
    for name, joiner in {"running": "", "lines": "\n"}.items():
        text = joiner.join("".join(train[at : at + 6]) for at in range(0, len(train), 6))
        keys = {"train": write(tmp_path / f"{name}.txt", text), "dev": dev, "out": tmp_path / name}
        assert xylograph.label(task="break", language="lzh", model="crf", **keys)["dev"]["f1"] > 0.95


def test_oddities_and_leakage_are_said(tmp_path, annotated):
    seen = toy.sentences("lzh", "train", 1)[0]
    test = write(tmp_path / "test.txt", toy.tagged([seen, [("甲乙丙丁戊己", "t"), ("。", "w")]]) + "\n")
    dev = write(tmp_path / "dev.txt", toy.tagged(toy.sentences("lzh", 5, 3)))
    keys = {"train": annotated["lzh"]["train"], "dev": dev, "test": test, "other_tests": dev}
    metrics = xylograph.label(language="lzh", task="pos", **keys, model="hmm", out=tmp_path / "out")
    assert metrics["leakage"] == {"items": 2, "in_train": 1, "in_pretraining": None}
    assert metrics["unseen"]["items"] == 1 and metrics["unseen"]["f1"] < metrics["test"]["f1"]
    assert metrics["other_tests"]["dev"]["f1"] == metrics["dev"]["f1"]
    assert "training lacks always count as mistakes: 't'" in metrics["notes"][0]
    assert "Dev has only" in metrics["notes"][1]


@pytest.mark.parametrize(
    ("cut", "lengths"), [("paragraph", [24]), ("clause", [4] * 6), ("window", [10, 10, 8])]
)
def test_cuts(tmp_path, cut, lengths):
    text = str(write(tmp_path / "text.txt", "天地玄黃，" * 6))
    config = LabelConfig(
        language="lzh", task="break", train=text, dev=text, cut=cut, window=10, overlap=2, out=""
    )
    dataset = LabellingDataset(config, read_splits(config, LZH), LZH)
    assert [len(row.tags) for row in dataset.train] == lengths
    assert [len(row.tags) for row in dataset.dev] == [24]


def test_a_corpus_holds_out_whole_documents(tmp_path):
    shared = han("shared", 20)
    for number in range(30):
        write(tmp_path / f"books/{number}.txt", f"{han(number, 30)}。{han(-number - 1, 9)}。\n{shared}。")
    source = {"path": tmp_path / "books", "dev_share": 0.2, "test_share": 0.2}
    summary = xylograph.crawl(language="lzh", source=[source], out=tmp_path / "corpus")
    splits = datasets.load_dataset(str(tmp_path / "corpus"), cache_dir=str(tmp_path / "cache"))
    ids = {name: set(split["id"]) for name, split in splits.items()}
    assert len(ids["train"] | ids["validation"] | ids["test"]) == sum(map(len, ids.values())) == 30
    assert summary["dropped"] == {"held-out": 30 - len(ids["train"])}
    assert {each.id for each in documents(tmp_path / "corpus")} == ids["train"]
    assert shared not in "".join(splits["train"]["text"]) and shared in splits["test"]["text"][0]
    config = LabelConfig(language="lzh", task="break", train=tmp_path / "corpus", characters=200, out="")
    examples = read_splits(config, LZH).examples
    assert {each.piece for each in examples["test"]} == ids["test"]
    assert {each.piece for each in examples["dev"]} == ids["validation"]
    assert sum(len(each.text) for each in examples["train"]) == 5 * 39


@pytest.mark.parametrize("embedding", ["word2vec", "radical"])
def test_vectors_serve_every_model_without_bert(tmp_path, annotated, embedding):
    keys = {"model": ["hmm", "crf", "lstm"], "embedding": embedding, "epochs": 4, "batch": 128}
    metrics = xylograph.label(language="lzh", task="segment", **annotated["lzh"], **keys, out=tmp_path)
    scores = {row["model"]: row["test"]["f1"]["mean"] for row in metrics["comparison"]}
    assert min(scores[f"{model}-{embedding}"] for model in keys["model"]) > 0.9


def test_a_rare_character_lies_near_those_of_its_radical():
    rng, water, wood = random.Random(0), "江河湖海", "松柏桃李"
    texts = [rng.choice([f"舟渡{rng.choice(water)}深", f"斧伐{rng.choice(wood)}高"]) for _ in range(2000)]
    start = trained_source("radical", lambda: [*texts, "淮", "桐"], LZH)

    def likeness(one, others):
        vectors = start.weights["weight"][
            [start.tokenizer.token_to_id(each) for each in one + others]
        ].numpy()
        return np.corrcoef(vectors)[0, 1:].mean()

    assert likeness("淮", water) > likeness("淮", wood) + 0.2
    assert likeness("桐", wood) > likeness("桐", water) + 0.2
    rare, common = (start.weights["weight"][start.tokenizer.token_to_id(each)].norm() for each in "淮江")
    assert rare < common / 2


def test_several_encoders_of_which_one_lacks_characters(tmp_path, annotated):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"而也乎，。？"]
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    for name in ("one", "other"):
        BertForMaskedLM(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(tmp_path / name)
        BertTokenizer(vocab={entry: id for id, entry in enumerate(vocabulary)}).save_pretrained(
            tmp_path / name
        )
    keys = {"encoder": [tmp_path / "one", tmp_path / "other"], "epochs": 5, "rate": 0.005, "batch": 128}
    metrics = xylograph.label(language="lzh", task="ner", **annotated["lzh"], **keys, out=tmp_path / "out")
    scores = {row["model"]: row["test"]["f1"]["mean"] for row in metrics["comparison"]}
    assert list(scores) == ["baseline", "crf", "conv", "bert-crf@one", "bert-crf@other", "blend"]
    assert min(scores.values()) > 0.95
    assert "vocabulary lacks" in metrics["notes"][-1]


def test_a_time_limit_ends_training_and_leaves_a_model(tmp_path, annotated):
    keys = {"model": "lstm", "epochs": 1000, "minutes": 1e-9}
    assert (
        len(xylograph.label(language="lzh", task="break", **annotated["lzh"], **keys, out=tmp_path)["curve"])
        == 1
    )
    assert xylograph.load(tmp_path).predict("子曰")["spans"][-1]["end"] == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "bert-crf"}, "bert needs --encoder"),
        ({"cut": "clause"}, "no clauses"),
        ({"embedding": "radical"}, "no radicals"),
        ({"language": "lzh"}, "mostly in Tibetan"),
        ({"task": "tag"}, "--task"),
    ],
)
def test_a_mistake_stops_the_run_before_it_writes(tmp_path, annotated, keys, message):
    with pytest.raises(xylograph.UserError, match=message):
        xylograph.label(**{"language": "bo", "task": "pos", **annotated["bo"], **keys}, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("tags", "kind"), [(True, "hinted"), (False, "crf")])
def test_a_segmenter_learns_from_tags_where_there_are_any(tmp_path, tags, kind):
    text = toy.tagged(toy.sentences("lzh", 0, 100)).replace("\n", " ")
    train = write(tmp_path / "train.txt", text if tags else re.sub("/[a-z]+", "", text))
    xylograph.label(language="lzh", task="segment", train=train, model="crf", out=tmp_path / "out")
    model = xylograph.load(tmp_path / "out")
    assert model.labellers[0].kind == kind
    assert toy.found(model.predict("孔子問禮")) == [("孔子", "word"), ("問", "word"), ("禮", "word")]


def test_corrections_are_learnt_past_a_limit_and_with_new_labels(tmp_path, annotated):
    record = json.dumps({"text": "太史令問禮也。", "spans": [{"start": 0, "end": 3, "label": "office"}]})
    corrections = write(tmp_path / "corrections.jsonl", f"{record}\n" * 5)
    keys = {"entities": ["nr", "ns"], "characters": 500, "corrections": corrections, "model": "crf"}
    xylograph.label(language="lzh", task="ner", train=annotated["lzh"]["train"], **keys, out=tmp_path / "out")
    assert toy.found(xylograph.load(tmp_path / "out").predict("太史令問禮也。")) == [("太史令", "office")]


def test_a_correction_replaces_its_example_in_a_borrowed_dev_set(tmp_path):
    rows = toy.sentences("lzh", "corrected", 50)
    corrected = write(tmp_path / "new.txt", toy.tagged([[(word, "n") for word, _ in rows[-1]]]))
    train = write(tmp_path / "train.txt", toy.tagged(rows))
    config = LabelConfig(language="lzh", task="pos", train=train, corrections=corrected, out="")
    [example] = (each for each in read_splits(config, LZH).learnt if each.text == toy.text_of(rows[-1]))
    assert {span.label for span in example.spans} == {"n"}
