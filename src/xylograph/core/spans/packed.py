"""Spans in arrays. As tuples, those of a book would take many times the room of its text."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import overload

from xylograph.core.examples import Span


class PackedSpans(Sequence[Span]):
    def __init__(self, spans: Iterable[Span]) -> None:
        self._starts, self._ends, self._confidences = array("i"), array("i"), array("d")
        self._labels: list[str] = []
        for span in spans:
            self._starts.append(span.start)
            self._ends.append(span.end)
            self._labels.append(span.label)
            self._confidences.append(span.confidence)

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Span]:
        return map(Span, self._starts, self._ends, self._labels, self._confidences)

    @overload
    def __getitem__(self, at: int) -> Span: ...
    @overload
    def __getitem__(self, at: slice) -> list[Span]: ...
    def __getitem__(self, at: int | slice) -> Span | list[Span]:
        if isinstance(at, slice):
            return [self[number] for number in range(len(self))[at]]
        return Span(self._starts[at], self._ends[at], self._labels[at], self._confidences[at])
