"""What every labeller has: it turns scores of tags into spans of the user's text, at any length."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from xylograph.core.examples import Span
from xylograph.core.spans.cells import Cells, Cutter
from xylograph.core.spans.packed import PackedSpans
from xylograph.core.spans.view import Layout
from xylograph.core.spans.words import FORBIDDEN as FORBIDDEN_NAME
from xylograph.core.spans.words import Matcher
from xylograph.models.labelling import decoding
from xylograph.models.labelling.constraints import Constraints
from xylograph.models.labelling.tags import Position, TagSet
from xylograph.models.saving import write_spec

# Cells that are scored at once, and those around a block of a long text that only give it context.
BLOCK = 8192
CONTEXT = 64


class Row(NamedTuple):
    """A training example."""

    cells: Cells
    tags: np.ndarray


class Scores(NamedTuple):
    """What a model says of some rows."""

    emissions: Sequence[np.ndarray]
    transitions: np.ndarray


@dataclass
class Tuning:
    """Chosen on dev."""

    scale: float = 1.0
    """Makes the model's confidence as high as it deserves."""
    eagerness: float = 0.0
    """Added to the score of each span. It trades precision for recall."""


class Labeller:
    kind: ClassVar[str]

    def __init__(self, cutter: Cutter, tags: TagSet) -> None:
        self.cutter, self.tags = cutter, tags
        self.tuning = Tuning()

    def emissions(self, rows: Sequence[Cells]) -> list[np.ndarray]:
        """For each row, which is never empty, a score for each cell and tag."""
        raise NotImplementedError

    def transitions(self) -> np.ndarray:
        """A score for each tag and the tag after it."""
        return np.zeros((len(self.tags), len(self.tags)), np.float32)

    def scores(self, rows: Sequence[Cells]) -> Scores:
        return Scores(self.emissions(rows), self.transitions())

    def _write(self, folder: Path) -> dict[str, Any]:
        """Write the model's own files, and return its own part of the spec."""
        raise NotImplementedError

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], cutter: Cutter, tags: TagSet) -> Self:
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        assert self.cutter.script
        folder.mkdir(parents=True, exist_ok=True)
        facts = {
            "labels": self.tags.labels,
            "habits": asdict(self.cutter.habits),
            "tuning": asdict(self.tuning),
        }
        write_spec(folder, self.tags.task, self.kind, facts, self._write(folder), self.cutter.script.profile)

    def _decode(
        self, scores: Sequence[np.ndarray], transitions: np.ndarray, probabilities: bool = True
    ) -> list[decoding.Path]:
        allowed = np.where(self.tags.allowed, self.tuning.scale * transitions, decoding.FORBIDDEN)
        bias = self.tuning.eagerness * (self.tags.position & (Position.LAST | Position.ONLY) > 0)
        return decoding.best_paths(scores, allowed, bias, probabilities)

    def _long_path(self, cells: Cells, constraints: Constraints) -> decoding.Path:
        """Block by block. Each is pinned to the last tag of the one before, so spans run across."""
        path = decoding.Path(*(np.zeros(len(cells), kind) for kind in (np.int16, np.float32, np.float32)))
        for start in range(0, len(cells), BLOCK):
            lead = min(start, CONTEXT)
            part = slice(start - lead, start + BLOCK + CONTEXT)
            scores = self.tuning.scale * self.emissions([cells[part]])[0] - constraints.penalties(part)
            [decoded] = self._decode([scores], self.transitions())
            if lead and decoded.tags[lead - 1] != path.tags[start - 1]:
                scores[lead - 1, np.arange(len(self.tags)) != path.tags[start - 1]] = decoding.FORBIDDEN
                [decoded] = self._decode([scores], self.transitions())
            for whole, block in zip(path, decoded, strict=True):
                whole[start : start + BLOCK] = block[lead : lead + BLOCK]
        return path

    def _spans(self, cells: Cells, path: decoding.Path, constraints: Constraints) -> Iterator[Span]:
        starts, ends = self.tags.spans(path.tags)
        running = np.cumsum(path.after, dtype=np.float64)
        # What matters of a clause is its mark; of other spans, every cell.
        sure = (
            path.alone[ends - 1]
            if self.tags.clauses
            else path.alone[starts] + running[ends - 1] - running[starts]
        )
        labels = self.tags.label[path.tags[ends - 1]]
        for start, end, label, confidence in zip(
            starts, ends, labels, np.exp(np.minimum(sure, 0)), strict=True
        ):
            name = constraints.names.get(end - 1) or self.tags.labels[label]
            confidence = 1 if end - 1 in constraints.names else confidence
            yield Span(
                *self.cutter.place(cells, start, end, self.tags.clauses), name, round(float(confidence), 4)
            )

    def decode(self, rows: Sequence[Cells], scores: Scores, probabilities: bool = False) -> list[list[Span]]:
        """Spans from scores that are at hand."""
        settled = [Constraints(cells, self.tags, self.cutter, None, ()) for cells in rows]
        paths = self._paths(scores, settled, probabilities)
        return [list(self._spans(*each)) for each in zip(rows, paths, settled, strict=True)]

    def _paths(
        self, scores: Scores, settled: Sequence[Constraints], probabilities: bool
    ) -> list[decoding.Path]:
        pairs = zip(scores.emissions, settled, strict=True)
        rows = [self.tuning.scale * row - each.penalties(slice(None)) for row, each in pairs]
        return self._decode(rows, scores.transitions, probabilities)

    def label(
        self,
        texts: Sequence[str],
        layout: Layout | None = None,
        words: Matcher | None = None,
        fixed: Sequence[Sequence[Span]] | None = None,
    ) -> list[Sequence[Span]]:
        """The spans of each text. `fixed` gives each text's words, where they are known."""
        rows = [self.cutter.cut(text, layout) for text in texts]
        found: list[Sequence[Span]] = [() for _ in rows]
        for group in groups(rows):
            settled = [
                Constraints(rows[n], self.tags, self.cutter, words, fixed[n] if fixed else ()) for n in group
            ]
            if len(rows[group[0]]) > BLOCK:
                paths = [self._long_path(rows[group[0]], settled[0])]
            else:
                paths = self._paths(self.scores([rows[number] for number in group]), settled, True)
            for number, path, constraints in zip(group, paths, settled, strict=True):
                spans = self._spans(rows[number], path, constraints)
                if words and self.tags.task == "ner":
                    spans = self._not_forbidden(spans, texts[number], layout, words)
                found[number] = PackedSpans(spans)
        return found

    def _not_forbidden(
        self, spans: Iterator[Span], text: str, layout: Layout | None, words: Matcher
    ) -> Iterator[Span]:
        for span in spans:
            if words.label_of(self.cutter.cut(text[span.start : span.end], layout)) != FORBIDDEN_NAME:
                yield span


def groups(rows: Sequence[Cells]) -> Iterator[list[int]]:
    """Numbers of rows of like length that fill a block together. Empty rows are left out."""
    group: list[int] = []
    size = 0
    for number in sorted((n for n, row in enumerate(rows) if len(row)), key=lambda n: len(rows[n])):
        if group and size + len(rows[number]) > BLOCK:
            yield group
            group, size = [], 0
        group.append(number)
        size += len(rows[number])
    if group:
        yield group
