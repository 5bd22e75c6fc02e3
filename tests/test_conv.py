"""`conv`, its teacher, and paired marks."""

import json
import random
import threading
from itertools import pairwise

import numpy as np
import pytest
import torch
import toy
from devices import on_meta, one_device
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import LZH, han, write

import xylograph
from xylograph.data.corpus import Corpus
from xylograph.data.examples import Example
from xylograph.inference import predictor
from xylograph.labelling import conv_training, decoding, paired_training, splits, teacher
from xylograph.labelling.clauses import Marks, punctuated
from xylograph.labelling.config import LabelConfig
from xylograph.labelling.local_decoding import local_path
from xylograph.labelling.pairs import plain_marks
from xylograph.labelling.stage import Labelling
from xylograph.labelling.tags import TagSet
from xylograph.nn.embeddings import EmbeddingSources
from xylograph.nn.feeding import fed
from xylograph.text.conversion import converter
from xylograph.text.counts import CONTEXTS

QUICK = {"language": "lzh", "model": "conv", "hidden_size": 32, "layers": 2, "rate": 0.01}
MARKS = Marks("punctuate", "，。？：「」『』《》", LZH)


def scores_of(metrics, split="test"):
    return {row["model"]: row[split]["f1"]["mean"] for row in metrics["comparison"]}


def paragraph(rng):
    def said():
        return toy.text_of(toy.han_sentence(rng))

    title = f"《{rng.choice(['春秋', '詩', '周易'])}》"
    return "".join(
        rng.choice(
            [
                said(),
                f"子曰：「{said()}善哉。」",
                f"{title}云：「吾聞：『{said()}善哉。』信矣。」",
                f"讀{title}，",
            ]
        )
        for _ in range(3)
    )


def book(seed, count):
    rng = random.Random(seed)
    return "\n".join(paragraph(rng) for _ in range(count))


@pytest.fixture(scope="module")
def punctuator(tmp_path_factory):
    """Most of its training text is of a book without paired marks, and is streamed."""
    folder = tmp_path_factory.mktemp("punctuator")
    for number in range(3):
        write(folder / f"books/plain-{number}.txt", plain_marks(book(f"plain {number}", 60)))
        write(folder / f"books/full-{number}.txt", book(f"full {number}", 40))
    sets = {split: write(folder / f"{split}.txt", book(split, 20)) for split in ("dev", "test")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splits, "HELD_CHARACTERS", 3000)
        patch.setattr(paired_training, "FEWEST_UNITS", 100_000)
        xylograph.label(
            task="punctuate", train=folder / "books", **sets, **QUICK, epochs=4, out=folder / "out"
        )
    return folder / "out"


@pytest.fixture(scope="module")
def model(punctuator):
    return xylograph.load(punctuator)


def written(model, text):
    return next(model.results([text])).punctuated


def test_paired_marks_are_learnt_from_the_books_that_have_them(punctuator, model):
    metrics = json.loads((punctuator / "metrics.json").read_text())
    assert metrics["test"]["f1"] > 0.95 and metrics["test"]["paired_f1"] > 0.95
    assert set(metrics["test"]["per_class"]) == set("，。？：")
    assert any("conv learns" in note for note in metrics["notes"])
    assert xylograph.evaluate(punctuator, punctuator.parent / "test.txt") == metrics["test"]
    text = "《詩》云：「吾聞：『孔子問禮也。善哉。』信矣。」讀《春秋》，子曰：「顏回見書乎？善哉。」"
    bare = "".join(filter(LZH.is_word, text))
    assert written(model, bare) == text
    assert toy.found(model.predict(bare))[:3] == [("", "《"), ("詩", "》"), ("云", "：「")]
    assert written(model, text) == text


def test_batches_side_by_side_give_what_one_batch_does(model, monkeypatch):
    texts = ["".join(filter(LZH.is_word, line)) for line in book("threads", 12).split("\n")]
    whole, before = model(texts), torch.get_num_threads()
    monkeypatch.setattr(predictor, "LIGHT_BATCH_CHARACTERS", 50)
    workers, label = set(), model._label

    def watched(*arguments):
        workers.add((threading.current_thread() is threading.main_thread(), torch.get_num_threads()))
        label(*arguments)

    monkeypatch.setattr(model, "_label", watched)
    torch.set_num_threads(2)
    try:
        assert model(texts) == whole and workers == {(False, 1)} and torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)


def test_traditional_and_simplified_are_read_alike(punctuator, crf):
    text = "".join(filter(LZH.is_word, book("new", 3)))
    simplified = converter("t2s")(text)
    assert simplified != text
    for model in map(xylograph.load, (punctuator, crf("lzh", "pos"))):
        assert toy.triples(model.predict(simplified)) == toy.triples(model.predict(text))


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from(
            ["子曰", "善哉", "云", "吾聞", "信矣", "詩", "讀春秋", "也", "。", " ", "A", "（注）", "\n"]
        )
    )
)
def test_any_output_is_well_nested_and_keeps_the_text(model, parts):
    text = "".join(parts)
    result, stack = written(model, text), []
    for sign in result:
        if sign in "「『《":
            stack.append(chr(ord(sign) + 1))
        elif sign in "」』》":
            assert stack.pop() == sign
    remaining = iter(result)
    assert not stack and all(sign in remaining for sign in text)


@given(
    st.lists(st.sampled_from(["天", "地玄", "，", "。」", "：「", "》《", "』」", "《"]), max_size=12).map(
        "".join
    )
)
def test_clauses_keep_every_paired_mark_in_its_place(text):
    [example] = MARKS.clause_examples([Example(text + "黃", "")])
    assert all(one.end == other.start for one, other in pairwise(example.spans))
    plain = str.maketrans("", "", MARKS.plain)
    assert punctuated(example).text.translate(plain) == text.translate(plain) + "黃"


def test_a_kind_that_no_book_has_is_never_proposed(tmp_path, monkeypatch):
    monkeypatch.setattr(paired_training, "MAX_EPOCHS", 1)
    train = write(tmp_path / "a.txt", book(0, 9).replace("《", "").replace("》", ""))
    xylograph.label(task="punctuate", language="lzh", train=train, model="crf", out=tmp_path / "out")
    assert xylograph.load(tmp_path / "out").labellers[0].paired.pairs.signs == "「」『』"


def test_a_published_punctuator_keeps_its_paired_marks(punctuator, model, tmp_path):
    xylograph.publish(punctuator, out=tmp_path / "published")
    text = "詩云吾聞孔子問禮也善哉信矣"
    assert "《" in written(model, text) == written(xylograph.load(tmp_path / "published"), text)


@pytest.mark.parametrize(("marks", "message"), [("，。「", "not pairs"), ("「」", "only paired marks")])
def test_marks_that_cannot_be_learnt_are_refused(tmp_path, marks, message):
    train = write(tmp_path / "a.txt", book(0, 9))
    with pytest.raises(xylograph.UserError, match=message):
        xylograph.label(task="punctuate", train=train, marks=marks, **QUICK, out=tmp_path / "out")


def gathered(**keys):
    config = LabelConfig(**QUICK, **keys, out="")
    corpus = Corpus(config.corpus) if config.corpus else None
    sources = EmbeddingSources(LZH, [], corpus, None, None)
    return Labelling(config, splits.read_splits(config, LZH), sources)._conv_run


def test_no_copy_of_an_example_is_counted_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr(splits, "HELD_CHARACTERS", 500)
    lines = [f"{han(number, 4)}，{han(1000 + number, 4)}。" for number in range(200)]
    write(tmp_path / "books/a.txt", "\n".join(lines).replace("，", "。"))
    write(tmp_path / "books/b.txt", "\n".join(["《天地玄黃》", *lines[:70]]))
    corpus = write(tmp_path / "corpus.txt", "\n".join(f"「{line}」" for line in [*lines, "天下為公。"]))
    dev = write(tmp_path / "dev.txt", "《孔子》\n孔子問禮也。")
    run = gathered(task="punctuate", train=tmp_path / "books", dev=dev, corpus=corpus)
    data = run.data
    assert data.tags.labels == ["。", "，"] and len(run.dataset.dev) == 1
    assert run._unlabelled == ["「天下為公。」"]
    longest = CONTEXTS.index((2, 2))
    counts = data.counts.features(data.stream.codes, data.folds)[: data.gold_end, longest]
    assert (counts[data.stream.targets[: data.gold_end] >= 0] > 0).mean() < 0.03


def test_a_teacher_says_nothing_of_the_entities_that_it_lacks(tmp_path, crf):
    rows = toy.sentences("lzh", "few", 20)
    train = write(tmp_path / "train.txt", toy.tagged(rows).replace("/d", "/t"))
    corpus = write(tmp_path / "corpus.txt", "\n".join(map(toy.text_of, toy.sentences("lzh", "more", 20))))
    assert gathered(task="ner", train=train, corpus=corpus, teacher=crf("lzh", "ner")).data.lacks == [("t",)]
    with pytest.raises(xylograph.UserError, match="nothing for the teacher"):
        gathered(
            task="ner", train=train, corpus=write(corpus, toy.text_of(rows[0])), teacher=crf("lzh", "ner")
        ).fit(1, 0)


@pytest.mark.parametrize("task", ["pos", "ner", "punctuate"])
def test_local_decoding_is_possible_and_finds_what_viterbi_does(task):
    tags, random, lengths = TagSet(task, ["a", "b"]), np.random.default_rng(0), np.array([1, 300, 2, 200])
    allowed = np.where(tags.allowed, 0, decoding.FORBIDDEN)

    def viterbi(scores):
        last = lengths.cumsum() - 1
        scores[last] -= 1e4 * ~tags.closing
        scores[last - lengths + 1] -= 1e4 * ~tags.opening
        paths = decoding.best_paths(np.split(scores, last[:-1] + 1), allowed, np.zeros(len(tags)))
        return np.concatenate([path.tags for path in paths])

    noise = random.normal(size=(lengths.sum(), len(tags))).astype(np.float32)
    for scores in (noise, noise + 5 * np.eye(len(tags), dtype=np.float32)[viterbi(noise[::-1].copy())]):
        best, path = viterbi(scores), local_path(scores, lengths, tags, 0)
        assert tags.allowed[path.tags[:-1], path.tags[1:]].all() and (path.alone <= 0).all()
    assert (path.tags == best).mean() > 0.98


def test_a_student_learns_what_only_its_teacher_knew(tmp_path, crf, annotated, monkeypatch):
    rows = toy.sentences("lzh", "gold", 120)
    gold = write(tmp_path / "gold.txt", toy.tagged(row for row in rows if "孫" not in toy.text_of(row)))
    secret = toy.text_of(max(toy.sentences("lzh", "test", 30), key=len))
    lines = [toy.text_of(row) for row in toy.sentences("lzh", "corpus", 400)]
    corpus = write(tmp_path / "corpus.txt", "\n".join([*lines, f"{han(0, 5)}{secret}"]))
    seen, predict = [], teacher.Labeller.predict

    def watched(self, texts, *others):
        seen.extend(texts * (self.kind == "crf" and texts[0] in lines))
        return predict(self, texts, *others)

    monkeypatch.setattr(teacher.Labeller, "predict", watched)
    keys = {**QUICK, **annotated["lzh"], "task": "pos", "train": gold, "epochs": 6, "corpus": corpus}
    scores = scores_of(xylograph.label(**keys, teacher=crf("lzh", "pos"), out=tmp_path / "out"))
    assert scores["conv"] > 0.99 > scores["crf"]
    assert len(seen) > 100 and not any(secret in text for text in seen)
    seen.clear()
    xylograph.label(**keys | {"epochs": 1}, teacher=crf("lzh", "pos"), out=tmp_path / "again")
    assert len(seen) <= 30, "only the baseline's test is predicted: the teacher's labels were kept"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"task": "ner"}, "does pos, not ner"),
        ({"corpus": []}, "Give --corpus"),
        ({"model": "crf"}, "student is conv"),
    ],
)
def test_a_teacher_that_cannot_teach_is_refused(tmp_path, crf, annotated, keys, message):
    usual = {**QUICK, **annotated["lzh"], "task": "pos", "corpus": write(tmp_path / "a.txt", book(0, 5))}
    with pytest.raises(xylograph.UserError, match=message):
        xylograph.label(**usual | keys, teacher=crf("lzh", "pos"), out=tmp_path / "out")


@pytest.mark.parametrize("model", ["conv", "crf"])
def test_a_source_says_nothing_of_the_entities_that_it_lacks(tmp_path, annotated, model):
    def without_places(name, count):
        return {
            "path": write(
                tmp_path / name, toy.tagged(toy.sentences("lzh", name, count)).replace("/ns", "/n")
            ),
            "lacks": "LOC",
        }

    train = [
        without_places("large.txt", 300),
        write(tmp_path / "small.txt", toy.tagged(toy.sentences("lzh", 1, 60))),
    ]
    keys = {
        "rename": {"nr": "PER", "n[s]": "LOC"},
        "entities": ["PER", "LOC"],
        "dev": without_places("dev.txt", 30),
    }
    metrics = xylograph.label(
        task="ner",
        train=train,
        test=annotated["lzh"]["test"],
        **keys,
        **QUICK | {"model": model},
        epochs=8,
        out=tmp_path / "out",
    )
    assert metrics["dev"]["f1"] > 0.98 and set(metrics["dev"]["per_class"]) == {"PER"}
    assert metrics["test"]["per_class"]["LOC"]["f1"] > 0.95


def test_a_segmenter_learns_a_borrowed_dev_set_and_its_words_tags(tmp_path):
    late = [[("孔子", "nr"), ("甲乙", "t"), ("丙", "v"), ("丁戊己", "t"), ("。", "w")]] * 66
    train = write(tmp_path / "train.txt", toy.tagged([*toy.sentences("lzh", 0, 450), *late]))
    metrics = xylograph.label(task="segment", train=train, **QUICK, epochs=6, out=tmp_path / "out")
    model = xylograph.load(tmp_path / "out")
    assert metrics["dev"]["f1"] < 0.9 and "nr" in model.labellers[0].hints
    assert [word for word, _ in toy.found(model.predict(toy.text_of(late[0])))] == [
        word for word, _ in late[0]
    ]


def test_a_step_stays_on_its_device(annotated):
    run = gathered(task="pos", **annotated["lzh"])
    data = run.data
    with on_meta() as device:
        training = conv_training.ConvTraining(data, 0.01, 0, run.dataset).over(data)
        [(inputs, targets)] = fed([training.batch(np.array([0, 50]))], device)
        with one_device():
            training.loss(training.scorer.network(inputs), targets).backward()
    assert training.scorer.network.tokens.weight.grad.device == device
