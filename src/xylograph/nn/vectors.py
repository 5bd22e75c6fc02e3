"""Vectors of units: trained on a corpus, or read from a published .vec file."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, takewhile

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional

from xylograph.data.remote import source_members
from xylograph.nn.backbones import TABLE_SCALE, TABLE_WIDTH, EmbeddingSource, table_source
from xylograph.nn.optim import set_learning_rate
from xylograph.runtime.errors import UserError
from xylograph.runtime.progress import log
from xylograph.text.script import Script
from xylograph.tokenization.vocabulary import count_units, unit_tokenizer

# A small corpus is read more often, until about this many units have been seen.
TRAINING_UNITS = 15_000_000
MAX_EPOCHS = 20
_SENTENCE = 10_000  # gensim drops what lies beyond
REACH = 3
_BATCH = 4096
_NEGATIVES = 64
_MIN_STEPS = 100
_RADICAL_SHARE = 0.5
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def _averaging(contexts: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix that takes a table to each context's mean vector. Zeros are no part of a context."""
    present = contexts > 0
    counts = present.sum(1)
    shares = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
    return sparse.csr_array((shares, contexts[present], np.append(0, counts.cumsum())), (len(contexts), size))


def radical_vectors(ids: np.ndarray, radicals: np.ndarray, width: int, seen: int) -> np.ndarray:
    """CBOW that predicts a character twice: from its neighbours, and from their radicals.

    An id's vector is its own plus its radical's, which is most of what a rare character has.

    `ids` is the text, with REACH zeros around each passage. Training stops when `seen` ids were predicted.
    """
    seeded = torch.Generator().manual_seed(0)
    tables = [
        0.02 * torch.randn(size, width, generator=seeded) for size in (len(radicals), radicals.max() + 1)
    ]
    outputs = nn.Parameter(torch.zeros(len(radicals), width))
    optimizer = torch.optim.Adam([{"params": [outputs, *tables], "peak": 2e-2}], fused=True)
    random, places = np.random.default_rng(0), np.flatnonzero(ids)
    counts = np.bincount(ids[places], minlength=len(radicals))
    noise = counts**0.75 / (counts**0.75).sum()
    around = np.array([offset for offset in range(-REACH, REACH + 1) if offset])
    steps = max(seen // _BATCH, _MIN_STEPS)
    for step in range(steps):
        set_learning_rate(optimizer, (step + 0.5) / steps)
        centres = places[random.integers(len(places), size=_BATCH)]
        neighbours = ids[centres[:, None] + around]
        # All rows share their wrong answers, which makes scoring them one matrix product.
        answers = np.append(ids[centres], random.choice(len(noise), _NEGATIVES, p=noise))
        right, wrong = outputs.index_select(0, torch.from_numpy(answers)).split([_BATCH, _NEGATIVES])
        # The sparse products are outside autograd, whose EmbeddingBag sorts at every step.
        contexts = zip(tables, (neighbours, radicals[neighbours]), strict=True)
        averagings = [_averaging(context, len(table)) for table, context in contexts]
        pairs = list(zip(tables, averagings, strict=True))
        means = [torch.from_numpy(each @ table.numpy()).requires_grad_() for table, each in pairs]
        loss = torch.zeros(())
        for mean in means:
            loss = loss - functional.logsigmoid((mean * right).sum(1)).mean()
            loss = loss - 5 * functional.logsigmoid(mean @ -wrong.T).mean()
        loss.backward()
        for (table, averaging), mean in zip(pairs, means, strict=True):
            table.grad = torch.from_numpy(averaging.T @ np.asarray(mean.grad))
        optimizer.step()
        optimizer.zero_grad()
    own, of_radical = (table.numpy() for table in tables)
    # Adam moves a rare character as far as a common one, and so makes a long vector out of little evidence.
    evidence = (np.log1p(counts) / np.log1p(counts.max()))[:, None]
    vectors = evidence * own + _RADICAL_SHARE * of_radical[radicals] * (radicals > 0)[:, None]
    # Centred afterwards, the short ones would all point the same way.
    return evidence * (vectors - np.average(vectors, 0, evidence[:, 0]))


class _Sentences:
    def __init__(self, texts: Callable[[], Iterable[str]], script: Script) -> None:
        self.texts, self.script = texts, script

    def __iter__(self) -> Iterator[list[str]]:
        for units in map(self.script.units, self.texts()):
            yield from (units[start : start + _SENTENCE] for start in range(0, len(units), _SENTENCE))


def _source(counts: Counter[str], vectors: Mapping[str, np.ndarray], script: Script) -> EmbeddingSource:
    tokenizer = unit_tokenizer(counts, script)
    known = {number: vectors[token] for token, number in tokenizer.get_vocab().items() if token in vectors}
    found = np.stack([known[number] for number in sorted(known)])
    table = np.random.default_rng(0).normal(0, TABLE_SCALE, (tokenizer.get_vocab_size(), found.shape[1]))
    centred = found - found.mean(0)
    table[sorted(known)] = centred * TABLE_SCALE / (centred.std() or 1)
    return table_source(tokenizer, table.astype(np.float32))


def _radical_vectors(
    sentences: _Sentences, counts: Counter[str], width: int, seen: int
) -> dict[str, np.ndarray]:
    script, ids = sentences.script, {unit: number for number, unit in enumerate(counts, 1)}
    radicals = np.array([0, *map(script.radical, ids)])
    text, margin = array("i", [0] * REACH), [0] * REACH
    for units in islice(sentences, None, None, counts.total() // (4 * TRAINING_UNITS) + 1):
        text.extend([*map(ids.__getitem__, units), *margin])
    return dict(zip(ids, radical_vectors(np.array(text), radicals, width, seen)[1:], strict=True))


def trained_source(
    method: str, texts: Callable[[], Iterable[str]], script: Script, width: int = TABLE_WIDTH
) -> EmbeddingSource:
    from gensim.models import FastText, Word2Vec

    counts, sentences = count_units(texts(), script), _Sentences(texts, script)
    epochs = min(max(round(TRAINING_UNITS / counts.total()), 1), MAX_EPOCHS)
    log.info("training %s vectors on %d units, %d times over", method, counts.total(), epochs)
    if method == "radical":
        return _source(counts, _radical_vectors(sentences, counts, width, epochs * counts.total()), script)
    # One worker, for more would give other vectors on each run.
    shared = {"vector_size": width, "epochs": epochs, "min_count": 1, "workers": 1}
    if method == "word2vec":
        model = Word2Vec(sentences, window=3, **shared)
    else:
        frequent = max(1e-4 * counts.total(), 1000)  # units more frequent than this are thinned out
        model = FastText(sentences, sg=1, sample=frequent, min_n=3, max_n=5, bucket=100_000, **shared)
    return _source(counts, {unit: model.wv[unit] for unit in counts}, script)


def _width(line: bytes) -> int:
    """Of a first vector. A word may be white space, or have some in it."""
    fields = line.split()[0 if line[:1].isspace() else 1 :]
    return sum(1 for _ in takewhile(_NUMBER.fullmatch, reversed(fields)))


def _entries(source: str) -> Iterator[tuple[str, np.ndarray]]:
    width, read, cut = 0, 0, []
    advice = "Give the whole .vec text file in UTF-8, not the .bin."
    for member in islice(source_members(source), 1):
        for number, line in enumerate(member.stream, 1):
            fields = (line := line.removeprefix(b"\xef\xbb\xbf")).split()
            if not width and re.fullmatch(rb"\d+\s+\d+\s*", line):
                width = int(fields[1])
            elif fields:
                width, read = width or _width(line), read + 1
                try:
                    vector = np.array(fields[-width:], np.float32)
                    if (
                        not width
                        or len(fields) + line[:1].isspace() <= width
                        or not np.isfinite(vector).all()
                    ):
                        raise ValueError
                    yield b" ".join(fields[:-width]).decode(), vector
                except UnicodeDecodeError:  # word2vec cuts a long word at a number of bytes
                    cut.append(number)
                except ValueError:
                    raise UserError(
                        f"{source}, line {number}: this is not a word and its {width or 'many'} numbers. "
                        + advice
                    ) from None
    if len(cut) > max(read / 10, 1):
        raise UserError(f"{source}, line {cut[0]}: {len(cut):,} of {read:,} words are not UTF-8. {advice}")
    if cut:
        log.info("%s: passed over %d words that are cut in the middle of a character", source, len(cut))


def published_source(source: str, texts: Iterable[str], script: Script) -> EmbeddingSource:
    """A unit takes its own vector or, where the file has none, the mean of the words that hold it."""
    own: dict[str, np.ndarray] = {}
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(1))
    holders: Counter[str] = Counter()
    for word, vector in _entries(source):
        units = list(filter(script.is_word, script.units(word)))
        if len(units) == 1:
            own.setdefault(units[0], vector)
        for unit in units:
            sums[unit] = sums[unit] + vector
            holders[unit] += 1
    counts = count_units(texts, script)
    if holders.keys().isdisjoint(counts):
        raise UserError(
            f"{source} has no vector for any {script.profile.unit} of the training text. Check the file."
        )
    return _source(
        counts + holders, {unit: own.get(unit, sums[unit] / count) for unit, count in holders.items()}, script
    )
