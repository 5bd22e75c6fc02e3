"""What `conv` learns from: the gold, any further punctuated text and a teacher's labels, as flat arrays.

Each array has a value for each place of the codes (see `models.codes`). A unit takes 11 bytes, so the text
is never held as Python objects, and a step draws windows from anywhere in it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xylograph.data.examples import Example
from xylograph.labelling.clauses import Marks
from xylograph.labelling.labeller import TaggedSequence
from xylograph.labelling.models.codes import Coder, spread
from xylograph.labelling.models.conv import classes_of
from xylograph.labelling.sequences import ranges
from xylograph.labelling.tags import Position, TagSet
from xylograph.text.counts import FOLDS, OUTCOMES, UNCOUNTED, GapCounts, count_gaps

IGNORED = -1
MEGABYTES = 128
# A fold is this many long stretches, so that it is counted without most of its own book.
_STRETCHES = 8
# A clause this many times the usual length is text that nobody punctuated.
_LONGEST_CLAUSE = 8
_MOST_TOKENS = 30_000


@dataclass
class UnitStream:
    codes: np.ndarray
    targets: np.ndarray

    @classmethod
    def joined(cls, streams: Iterable["UnitStream"]) -> "UnitStream":
        parts = list(streams)
        return cls(
            np.concatenate([each.codes for each in parts]), np.concatenate([each.targets for each in parts])
        )

    def __len__(self) -> int:
        return len(self.codes)


def folds_of(length: int) -> np.ndarray:
    stretch = length // (FOLDS * _STRETCHES) + 1
    return np.tile(np.arange(FOLDS, dtype=np.int8), _STRETCHES).repeat(stretch)[:length]


def _keep_copies_together(codes: np.ndarray, folds: np.ndarray) -> None:
    """A repeated text gets the folds of its first copy, or each would count the other's answers."""
    starts, ends = np.flatnonzero(np.diff(codes > 0)).reshape(-1, 2).T + 1
    # Texts with one sum of codes have the same units. If those are in another order, no harm is done.
    _, firsts, which = np.unique(np.add.reduceat(codes, starts), return_index=True, return_inverse=True)
    copies = np.flatnonzero(firsts[which] != np.arange(len(starts)))
    lengths = (ends - starts)[copies]
    folds[ranges(starts[copies], lengths)] = folds[ranges(starts[firsts[which[copies]]], lengths)]


def vocabulary_of(codes: np.ndarray) -> np.ndarray:
    """The sorted codes that get a vector of their own."""
    ordered = np.sort(codes)
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    distinct, counts = ordered[firsts], np.diff(firsts, append=len(ordered))
    # A rare unit shares the vector of unknown ones, which would else be untrained.
    counts[distinct == 0] = 0
    commonest = np.argsort(-counts, kind="stable")[
        : min((counts > 1 + len(codes) // 10**7).sum(), _MOST_TOKENS)
    ]
    return np.sort(distinct[commonest])


def marked_streams(
    paragraphs: Iterable[Example], marks: Marks, labels: Sequence[str]
) -> Iterator[UnitStream]:
    """Punctuated text. Each target is the number of the mark after the unit, from 1, or 0."""
    assert marks.pre_tokenizer.script
    coder = Coder(marks.pre_tokenizer.script)
    for _, units in marks.batches(paragraphs):
        targets, lengths = marks.after_each(units, labels), units.lengths
        marked = np.flatnonzero(targets) + 1
        clauses = np.diff(np.union1d(units.edges, marked))
        unpunctuated = (clauses > _LONGEST_CLAUSE * np.median(clauses) if len(clauses) else clauses).repeat(
            clauses
        )
        headings = (np.diff(np.searchsorted(marked, units.edges, "right")) == 0).repeat(lengths)
        targets[unpunctuated.astype(bool) | headings] = IGNORED
        yield UnitStream(coder.of_packed(units), spread(targets, lengths, IGNORED))


def by_commonness(targets: np.ndarray, classes: int) -> np.ndarray:
    """The outcome of each class of gap: no mark, the commonest, the next, or any other."""
    counts = np.bincount(targets[targets > 0], minlength=classes)[1:]
    return np.append(0, np.minimum(np.argsort(np.argsort(-counts, kind="stable")) + 1, OUTCOMES - 1))


def counted(
    stream: UnitStream, outcomes: np.ndarray, folds: np.ndarray, megabytes: float | None
) -> GapCounts:
    """`outcomes` are those of each class of target."""
    by_place = np.append(outcomes, UNCOUNTED).astype(np.int8)[stream.targets]
    return count_gaps(stream.codes, by_place, folds, megabytes or MEGABYTES)


@dataclass
class ConvData:
    coder: Coder
    tags: TagSet
    """Those that the network learns."""
    gold: Sequence[TaggedSequence]
    more: Sequence[UnitStream] = ()
    """Gold too."""
    taught: Sequence[TaggedSequence] = ()
    only_counted: Sequence[UnitStream] = ()
    corpus_counts: GapCounts | None = None
    megabytes: float | None = None

    @cached_property
    def lacks(self) -> list[tuple[str, ...]]:
        """Where a source does not annotate some entities, its text outside entities is a class of its own."""
        return sorted(
            {each.lacks for each in (*self.gold, *self.taught) if each.lacks and self.tags.task == "ner"}
        )

    @property
    def outputs(self) -> int:
        return int(classes_of(self.tags).max()) + 1

    def permitted(self) -> np.ndarray:
        """As [class of target, output]: which outputs are right."""
        return np.vstack([np.eye(self.outputs, dtype=bool), *map(self.tags.unsure, self.lacks)])

    def _stream(self, sequences: Sequence[TaggedSequence]) -> UnitStream:
        classes: dict[tuple[str, ...], np.ndarray] = defaultdict(
            lambda: classes_of(self.tags).astype(np.int16)
        )
        for number, lacks in enumerate(self.lacks):
            classes[lacks][self.tags.position == Position.OUTSIDE] = self.outputs + number
        targets = np.concatenate([classes[each.lacks][each.tags] for each in sequences])
        lengths = np.array([len(each.tags) for each in sequences])
        return UnitStream(
            self.coder.of_sequences([each.units for each in sequences]), spread(targets, lengths, IGNORED)
        )

    @cached_property
    def _parts(self) -> tuple[UnitStream, list[int]]:
        parts = [[self._stream(self.gold), *self.more], [self._stream(self.taught)] if self.taught else []]
        parts.append(list(self.only_counted))
        ends = np.cumsum([sum(map(len, part)) for part in parts]).tolist()
        return UnitStream.joined(stream for part in parts for stream in part), ends

    @property
    def stream(self) -> UnitStream:
        return self._parts[0]

    @property
    def gold_end(self) -> int:
        return self._parts[1][0]

    @property
    def taught_end(self) -> int:
        return self._parts[1][1]

    @cached_property
    def folds(self) -> np.ndarray:
        folds = np.concatenate([folds_of(self.gold_end), folds_of(self.taught_end - self.gold_end)])
        _keep_copies_together(self.stream.codes[: self.taught_end], folds)
        return np.append(folds, np.full(len(self.stream) - self.taught_end, FOLDS, np.int8))

    @cached_property
    def counts(self) -> GapCounts:
        tags = self.tags
        if tags.clauses:
            outcomes = by_commonness(self.stream.targets, self.outputs)
        else:
            outcomes = np.where(tags.position == Position.OUTSIDE, 0, tags.closing + 2 * tags.opening)
            if tags.task == "ner":  # a unit in the middle of an entity counts with its first
                outcomes[tags.position == Position.MIDDLE] = 2
        return counted(self.stream, np.append(outcomes, [0] * len(self.lacks)), self.folds, self.megabytes)

    def with_first(self, sequences: Sequence[TaggedSequence]) -> tuple["ConvData", int]:
        """With more gold at the start, and where that ends."""
        return replace(self, gold=[*sequences, *self.gold]), len(self._stream(sequences))
