"""Classifiers and labellers over encoders that others made."""

import io
import shutil

import numpy as np
import pytest
import sentencepiece
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from samples import BO, SYLLABLES, TOPICS, labelled, tibetan, write_rows

import xylograph
from xylograph.classification import training
from xylograph.classification.config import ClassifyConfig
from xylograph.classification.frozen import without_idle_separators
from xylograph.classification.splits import read_splits
from xylograph.nn import pretrained
from xylograph.nn.occurring import only_occurring
from xylograph.nn.pretrained import for_script, pretrained_source
from xylograph.tokenization.vocabulary import TextEncoder

SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
FOREIGN = [
    "hello",
    "world",
    "##ing",
    "мир",
    "дом",
    *"helowrdingмирдо",
    *(f"##{each}" for each in "elordingирм"),
]


@pytest.fixture(scope="module")
def multilingual(tmp_path_factory):
    """As LaBSE is: a token for each syllable, one for the tsheg, and many for other languages."""
    folder = tmp_path_factory.mktemp("multilingual")
    tokens = ["[PAD]", *FOREIGN, "[UNK]", "[CLS]", "[SEP]", "[MASK]", "་", "།", *SYLLABLES[:400]]
    vocab = {token: id for id, token in enumerate(dict.fromkeys(tokens))}
    torch.manual_seed(0)
    hf.BertModel(hf.BertConfig(vocab_size=len(vocab), **SMALL)).save_pretrained(folder)
    hf.BertTokenizer(vocab=vocab, do_lower_case=False).save_pretrained(folder)
    return str(folder)


@pytest.fixture(autouse=True)
def every_vocabulary_is_large(monkeypatch):
    monkeypatch.setattr(pretrained, "LARGE_VOCABULARY", 0)


def tokens_of(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False).tokens


def test_other_scripts_lose_their_subwords_and_this_one_reads_as_before(multilingual):
    whole = pretrained_source(multilingual)
    narrow = for_script(whole, ["ཀ hello"], BO)
    assert {"world", "мир", "##ing"}.isdisjoint(narrow.tokenizer.get_vocab())
    assert tokens_of(narrow.tokenizer, "hello мир") == ["hello", "м", "##и", "##р"]
    text = "་".join(SYLLABLES[370:400]) + " hello"
    ids = [
        torch.tensor([[*each.spec.prefix, *TextEncoder(each.tokenizer, BO)(text), each.spec.mask]])
        for each in (whole, narrow)
    ]
    assert not torch.equal(*ids)
    vectors = [each.backbone()(own, own >= 0) for each, own in zip((whole, narrow), ids, strict=True)]
    torch.testing.assert_close(*vectors)


def test_only_the_embeddings_that_occur_are_stepped_and_the_rest_are_saved(tmp_path, tables, multilingual):
    source = pretrained_source(multilingual)
    backbone, ids = source.backbone(), torch.arange(40, 60)[None]
    before = backbone(ids, ids > 0)
    with only_occurring(backbone, [np.array([45, 46])]):
        assert len(next(backbone.parameters())) == 5  # with the frame and the mask
        torch.testing.assert_close(backbone(ids, ids > 0), before)

    keys = {"model": "bert", "encoder": multilingual, "epochs": 8, "batch": 8, "rate": 3e-3}
    assert xylograph.classify(language="bo", **tables, **keys, out=tmp_path)["test"]["macro_f1"] > 0.9
    model = xylograph.load(tmp_path).classifier
    assert model.network.preset.pooling == "first"
    old, new = source.weights["embeddings.word_embeddings.weight"], next(model.network.parameters())
    for unit, learnt in ((TOPICS["sport"][0], True), (SYLLABLES[390], False)):
        [id] = model.encode(unit + "་")  # the tsheg has none
        assert torch.equal(new[id], old[source.tokenizer.token_to_id(unit)]) != learnt


def test_separators_stay_where_dev_shows_that_they_help(tmp_path, multilingual):
    files = {}
    for split in ("train", "dev"):
        texts = [text for _, text in labelled(split, 20)]
        rows = [
            ("spaced", text.replace("་", " ")) if n % 2 else ("dotted", text) for n, text in enumerate(texts)
        ]
        files[split] = write_rows(tmp_path / f"{split}.tsv", rows)
    splits = read_splits(ClassifyConfig(language="bo", **files, out=""), BO)
    source = without_idle_separators(pretrained_source(multilingual), splits, BO)
    assert tokens_of(source.tokenizer, "ཀ་ཁ") == ["ཀ", "་", "ཁ"]


def test_a_wide_encoder_is_not_fine_tuned_for_every_fold_unasked(tmp_path, tables, multilingual, monkeypatch):
    monkeypatch.setattr(training, "WIDE", 32)
    metrics = xylograph.classify(language="bo", train=tables["train"], encoder=multilingual, out=tmp_path)
    assert [row["model"] for row in metrics["comparison"]] == ["majority", "linear", "bert-frozen", "blend"]
    assert any("stays frozen" in note for note in metrics["notes"])


def test_a_wide_encoder_that_knows_nothing_is_not_fine_tuned_unasked(
    tmp_path, tables, multilingual, monkeypatch
):
    monkeypatch.setattr(training, "WIDE", 32)
    weights = load_file(file := shutil.copytree(multilingual, tmp_path / "blank") / "model.safetensors")
    save_file({name: 0 * value for name, value in weights.items()}, file, {"format": "pt"})
    metrics = xylograph.classify(language="bo", **tables, encoder=file.parent, out=tmp_path / "out")
    assert [row["model"] for row in metrics["comparison"]] == ["majority", "linear", "bert-frozen", "blend"]
    assert any("is not fine-tuned" in note for note in metrics["notes"])


def test_a_repository_with_only_a_sentencepiece_model(tmp_path, tables):
    texts, model = [text for _, text in labelled("pieces", 60)] + [tibetan(0)], io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        vocab_size=150,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    pieces, folder = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()), tmp_path / "cino"
    config = hf.XLMRobertaConfig(vocab_size=len(pieces) + 2, max_position_embeddings=66, **SMALL)
    config.save_pretrained(folder)
    torch.manual_seed(0)
    torch.save(hf.XLMRobertaForMaskedLM(config).state_dict(), folder / "pytorch_model.bin")
    (folder / "sentencepiece.bpe.model").write_bytes(model.getvalue())
    assert tokens_of(pretrained_source(str(folder)).tokenizer, texts[0]) == pieces.encode(
        texts[0], out_type=str
    )
    keys = {"model": "bert", "encoder": folder, "epochs": 10, "batch": 8, "rate": 3e-3}
    assert xylograph.classify(language="bo", **tables, **keys, out=tmp_path / "out")["test"]["macro_f1"] > 0.8
