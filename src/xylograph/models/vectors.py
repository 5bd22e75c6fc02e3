"""Vectors of units: trained on a corpus, or read from a published .vec file."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

import numpy as np

from xylograph.core.errors import UserError
from xylograph.core.pinned import source_members
from xylograph.core.progress import log
from xylograph.core.script import Script
from xylograph.models.embedders import TABLE_SCALE, TABLE_WIDTH, Start, table_start
from xylograph.models.vocabulary import count_units, unit_tokenizer

# A small corpus is read more often, until about this many units have been seen.
TRAINING_UNITS = 15_000_000
MAX_EPOCHS = 20
_SENTENCE = 10_000  # gensim drops what lies beyond


class _Sentences:
    def __init__(self, texts: Callable[[], Iterable[str]], script: Script) -> None:
        self.texts, self.script = texts, script

    def __iter__(self) -> Iterator[list[str]]:
        for units in map(self.script.units, self.texts()):
            yield from (units[start : start + _SENTENCE] for start in range(0, len(units), _SENTENCE))


def _start(counts: Counter[str], vectors: Mapping[str, np.ndarray], script: Script) -> Start:
    tokenizer = unit_tokenizer(counts, script)
    known = {number: vectors[entry] for entry, number in tokenizer.get_vocab().items() if entry in vectors}
    found = np.stack([known[number] for number in sorted(known)])
    table = np.random.default_rng(0).normal(0, TABLE_SCALE, (tokenizer.get_vocab_size(), found.shape[1]))
    centred = found - found.mean(0)
    table[sorted(known)] = centred * TABLE_SCALE / (centred.std() or 1)
    return table_start(tokenizer, table.astype(np.float32))


def _radical_vectors(sentences: _Sentences, counts: Counter[str], seen: int) -> dict[str, np.ndarray]:
    from xylograph.models.radical_cbow import REACH, radical_vectors

    script, ids = sentences.script, {unit: number for number, unit in enumerate(counts, 1)}
    radicals = np.array([0, *map(script.radical, ids)])
    text, margin = array("i", [0] * REACH), [0] * REACH
    for units in islice(sentences, None, None, counts.total() // (4 * TRAINING_UNITS) + 1):
        text.extend([*map(ids.__getitem__, units), *margin])
    return dict(zip(ids, radical_vectors(np.array(text), radicals, TABLE_WIDTH, seen)[1:], strict=True))


def trained_start(method: str, texts: Callable[[], Iterable[str]], script: Script) -> Start:
    from gensim.models import FastText, Word2Vec

    counts, sentences = count_units(texts(), script), _Sentences(texts, script)
    epochs = min(max(round(TRAINING_UNITS / counts.total()), 1), MAX_EPOCHS)
    log.info("training %s vectors on %d units, %d times over", method, counts.total(), epochs)
    if method == "radical":
        return _start(counts, _radical_vectors(sentences, counts, epochs * counts.total()), script)
    # One worker, for more would give other vectors on each run.
    shared = {"vector_size": TABLE_WIDTH, "epochs": epochs, "min_count": 1, "workers": 1}
    if method == "word2vec":
        model = Word2Vec(sentences, window=3, **shared)
    else:
        frequent = max(1e-4 * counts.total(), 1000)  # units more frequent than this are thinned out
        model = FastText(sentences, sg=1, sample=frequent, min_n=3, max_n=5, bucket=100_000, **shared)
    return _start(counts, {unit: model.wv[unit] for unit in counts}, script)


def _entries(source: str) -> Iterator[tuple[str, np.ndarray]]:
    width = 0
    for member in islice(source_members(source), 1):
        for number, line in enumerate(member.stream, 1):
            fields = line.removeprefix(b"\xef\xbb\xbf").split()
            if not fields or (not width and len(fields) == 2 and fields[0].isdigit()):
                continue
            width = width or len(fields) - 1
            try:
                word, vector = b" ".join(fields[:-width]).decode(), np.array(fields[-width:], np.float32)
                if not width or len(fields) <= width or not np.isfinite(vector).all():
                    raise ValueError
            except ValueError:
                raise UserError(
                    f"{source}, line {number}: this is not a word and its {width or 'many'} numbers. "
                    "Give the whole .vec text file in UTF-8, not the .bin."
                ) from None
            yield word, vector


def published_start(source: str, texts: Iterable[str], script: Script) -> Start:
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
    return _start(
        counts + holders, {unit: own.get(unit, sums[unit] / count) for unit, count in holders.items()}, script
    )
