"""The tags of a task, and which may follow which."""

from collections.abc import Sequence
from enum import IntFlag

import numpy as np

from xylograph.data.examples import Span
from xylograph.labelling.tasks import CLAUSE_TASKS

NO_LABEL = -1


class Position(IntFlag):
    FIRST = 1
    MIDDLE = 2
    LAST = 4
    ONLY = 8
    OUTSIDE = 16


OPENING = Position.FIRST | Position.ONLY | Position.OUTSIDE
CLOSING = Position.LAST | Position.ONLY | Position.OUTSIDE


class TagSet:
    """A position in a span, with its label. Of a clause, only the last unit has the label: the mark."""

    def __init__(self, task: str, labels: Sequence[str]) -> None:
        self.task, self.labels = task, list(labels)
        self.clauses = task in CLAUSE_TASKS
        numbers = range(len(labels))
        tags = [(Position.OUTSIDE, NO_LABEL)] if task == "ner" else []
        for position in (Position.ONLY, Position.FIRST, Position.MIDDLE, Position.LAST):
            unlabelled = self.clauses and not position & CLOSING
            tags += [(position, number) for number in ([NO_LABEL] if unlabelled else numbers)]
        self._tag = {tag: number for number, tag in enumerate(tags)}
        self._label = {label: number for number, label in enumerate(labels)}
        self.position, self.label = (np.array(column, int) for column in zip(*tags, strict=True))
        self.opening, self.closing = self.position & OPENING > 0, self.position & CLOSING > 0
        agreeing = (self.label[:, None] == self.label) | self.clauses
        self.allowed = np.where(self.closing[:, None], self.opening, ~self.opening & agreeing)

    def __len__(self) -> int:
        return len(self.position)

    def number(self, label: str) -> int:
        return self._label.get(label, NO_LABEL)

    def tag(self, position: Position, label: int) -> int:
        return self._tag.get((position, label), self._tag.get((position, NO_LABEL), 0))

    def unsure(self, lacks: Sequence[str]) -> np.ndarray:
        """Which tags a unit outside entities may have, in a source that does not annotate these labels."""
        unmarked = np.isin(self.label, list(map(self.number, lacks))) & (self.task == "ner")
        return (self.position == Position.OUTSIDE) | unmarked

    def encode(self, spans: Sequence[Span], length: int) -> np.ndarray:
        """Tags for spans of units. A clause with no mark stays open."""
        tags = np.zeros(length, np.int32)
        unmarked = spans[-1].end if spans else 0
        if self.clauses and unmarked < length:
            tags[unmarked:] = self.tag(Position.MIDDLE, NO_LABEL)
            tags[unmarked] = self.tag(Position.FIRST, NO_LABEL)
        for start, end, name, _ in spans:
            label = self._label.get(name, 0)
            tags[start:end] = self.tag(Position.MIDDLE, label)
            tags[start] = self.tag(Position.FIRST, label)
            tags[end - 1] = self.tag(Position.LAST if end - start > 1 else Position.ONLY, label)
        return tags

    def spans(self, tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first unit and the end of each closed span."""
        ends = np.flatnonzero(self.closing[tags]) + 1
        starts = np.append(0, ends)[:-1]
        inside = self.position[tags[ends - 1]] != Position.OUTSIDE
        return starts[inside], ends[inside]
