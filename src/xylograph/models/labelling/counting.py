"""The two labellers that only count: a hidden Markov model, and the trivial baseline of each task."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from xylograph.core.examples import Span
from xylograph.core.overlap import find
from xylograph.core.spans.cells import Cells, Cutter, Kind
from xylograph.models.labelling.features import Lexicon, Strip, describer, entries_of
from xylograph.models.labelling.labeller import Labeller, Row
from xylograph.models.labelling.tags import TagSet
from xylograph.models.saving import WEIGHTS


def _shares(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Each row's distribution, as if it had one more observation, spread like the prior."""
    return (counts + prior) / (counts.sum(-1, keepdims=True) + 1)


class Hmm(Labeller):
    """A rare or unknown cell is taken to behave like the rare cells of its cluster."""

    kind = "hmm"

    def __init__(self, cutter: Cutter, tags: TagSet, clusters: Mapping[str, int]) -> None:
        super().__init__(cutter, tags)
        assert cutter.script
        self.clusters = clusters
        self._describe = describer(cutter.script, clusters)
        self.arrays: dict[str, np.ndarray] = {}

    def fit(self, rows: Sequence[Row]) -> None:
        strip, size = Strip([row.cells for row in rows], self._describe), len(self.tags)
        tags = np.concatenate([row.tags for row in rows])
        keys, first, key = np.unique(strip.key[strip.real], return_index=True, return_inverse=True)
        cluster = strip.cluster[strip.real][first].astype(int)
        counts, steps = np.zeros((len(keys), size)), np.zeros((size, size))
        np.add.at(counts, (key, tags), 1)
        for row in rows:
            np.add.at(steps, (row.tags[:-1], row.tags[1:]), 1)
        prior = _shares(counts.sum(0), np.full(size, 1 / size))
        # Each distinct cell has one vote, so that the rare ones decide.
        votes = np.zeros((max(self.clusters.values(), default=-1) + 2, size))
        np.add.at(votes, cluster, counts / counts.sum(1, keepdims=True))
        unknown = _shares(votes, _shares(votes.sum(0), prior))
        known = _shares(counts, unknown[cluster])
        logs = {"known": known / prior, "unknown": unknown / prior, "steps": _shares(steps, prior)}
        self.arrays = {"keys": keys, **{name: np.log(each).astype(np.float32) for name, each in logs.items()}}

    def emissions(self, rows: Sequence[Cells]) -> list[np.ndarray]:
        strip = Strip(rows, self._describe)
        found = find(self.arrays["keys"], strip.key[strip.real])
        unknown = self.arrays["unknown"][strip.cluster[strip.real]]
        return strip.by_row(np.where(found[:, None] >= 0, self.arrays["known"][found], unknown))

    def transitions(self) -> np.ndarray:
        return self.arrays["steps"]

    def _write(self, folder: Path) -> dict[str, Any]:
        save_file(self.arrays, folder / WEIGHTS)
        return {"clusters": self.clusters}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], cutter: Cutter, tags: TagSet) -> Self:
        model = cls(cutter, tags, own["clusters"])
        model.arrays = load_file(folder / WEIGHTS)
        return model


class Baseline(Labeller):
    """Each unit a word with its usual tag; the names of the training set; or clauses of the usual length."""

    kind = "baseline"

    def __init__(self, cutter: Cutter, tags: TagSet) -> None:
        super().__init__(cutter, tags)
        assert cutter.script
        self._describe = describer(cutter.script, {})
        self.lexicon = Lexicon.of([])
        self.usual = {"label": 0, "length": 1}

    def fit(self, rows: Sequence[Row]) -> None:
        strip = Strip([row.cells for row in rows], self._describe)
        self.lexicon = Lexicon.of([entry for row in entries_of(rows, strip, self.tags) for entry in row])
        spans = [(row.tags, *self.tags.spans(row.tags)) for row in rows]
        labels = np.concatenate([self.tags.label[tags[ends - 1]] for tags, _, ends in spans])
        lengths = np.concatenate([ends - starts for _, starts, ends in spans])
        self.usual = {
            "label": int(np.bincount(labels).argmax()),
            "length": int(np.bincount(lengths).argmax()),
        }

    def _guess(self, cells: Cells, known: np.ndarray) -> list[Span]:
        labels, spans, start = self.tags.labels, [], 0
        while start < len(cells):
            end, label = start + 1, self.usual["label"] + 1
            if self.tags.clauses:
                end = min(start + self.usual["length"], len(cells))
            elif self.tags.task == "ner":
                end = start + int(np.flatnonzero(known[start]).max(initial=0)) + 1
                label = known[start, end - start - 1]
            else:
                while end < len(cells) and cells.kinds[end] == Kind.INNER:
                    end += 1
                label = known[start, min(end - start, known.shape[1]) - 1] or label
            if label:
                spans.append(Span(start, end, labels[label - 1]))
            start = end
        return spans

    def emissions(self, rows: Sequence[Cells]) -> list[np.ndarray]:
        strip, certain = Strip(rows, self._describe), np.eye(len(self.tags), dtype=np.float32)
        known = strip.by_row(self.lexicon.starting(strip).T[strip.real])
        return [
            certain[self.tags.encode(self._guess(cells, words), len(cells))]
            for cells, words in zip(rows, known, strict=True)
        ]

    def _write(self, folder: Path) -> dict[str, Any]:
        save_file(vars(self.lexicon), folder / WEIGHTS)
        return self.usual

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], cutter: Cutter, tags: TagSet) -> Self:
        model = cls(cutter, tags)
        model.lexicon, model.usual = Lexicon(**load_file(folder / WEIGHTS)), own
        return model
