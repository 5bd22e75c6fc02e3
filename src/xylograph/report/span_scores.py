"""Scores of spans, as fractions from 0 to 1."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from xylograph.core.examples import Example, Span
from xylograph.core.script import INVISIBLE, Script, members
from xylograph.core.spans.cells import Cutter, Habits
from xylograph.core.spans.tasks import CLAUSE_TASKS
from xylograph.report.bootstrap import Tally, score_of

# Nobody can know what stood in a longer run of lost characters.
MOST_LOST = 5
Place = tuple[int, int]


def blanks(script: Script) -> re.Pattern[str]:
    """Matches what counts for nothing in a span's extent."""
    return re.compile(f"(?:{script.gap}|[{members(INVISIBLE)}])+")


def ink(text: str, blank: re.Pattern[str]) -> np.ndarray:
    """For each offset, how many characters that are not blank stand before it."""
    inked = np.ones(len(text) + 1, np.int32)
    inked[0] = 0
    for gap in blank.finditer(text):
        inked[gap.start() + 1 : gap.end() + 1] = 0
    return inked.cumsum(dtype=np.int32)


def _rates(right: int, guessed: int, gold: int) -> dict[str, float]:
    return {
        "precision": right / max(guessed, 1),
        "recall": right / max(gold, 1),
        "f1": 2 * right / max(guessed + gold, 1),
    }


class Scorer:
    """A word or an entity is right if its extent and label are. A mark is right at its position."""

    def __init__(self, examples: Sequence[Example], task: str, script: Script) -> None:
        self.task, self.clauses = task, task in CLAUSE_TASKS
        cutter, blank = Cutter(script, Habits()), blanks(script)
        self._ink = [ink(example.text, blank) for example in examples]
        self._unknowable = [
            [(start, end) for start, end, size in cutter.lost_runs(example.text) if size > MOST_LOST]
            for example in examples
        ]
        self._labels = sorted({span.label for example in examples for span in example.spans})
        self._clauses = [example.spans for example in examples]
        self.gold = [self.placed(number, example.spans) for number, example in enumerate(examples)]

    def placed(self, number: int, spans: Sequence[Span]) -> dict[Place, Span]:
        """The scored spans of an example, by a place that a trailing tsheg or space does not change."""
        before, unknowable = self._ink[number].tolist(), self._unknowable[number]
        return {
            (0 if self.clauses else before[span.start], before[span.end]): span
            for span in spans
            if before[span.start] < before[span.end] and not any(a < span.end <= b for a, b in unknowable)
        }

    def _character_tags(self, number: int, clauses: Sequence[Span]) -> np.ndarray:
        """Each character is B or I, with the mark that ends its clause."""
        before, start = self._ink[number], 0
        tags = np.zeros(before[-1] + 1, int)
        for clause in clauses:
            end = before[clause.end]
            tags[start:end] = 2 * (
                self._labels.index(clause.label) + 1 if clause.label in self._labels else -1
            )
            tags[start] += end > start
            start = end
        return tags[:-1]

    def _counts(self, number: int, spans: Sequence[Span], score: str) -> tuple[int, int]:
        if score == "character_f1":
            gold, guessed = (self._character_tags(number, side) for side in (self._clauses[number], spans))
            return int((gold == guessed).sum()), 2 * len(gold)
        answers, guesses = self.gold[number], self.placed(number, spans)
        shared = answers.keys() & guesses.keys()
        right = sum(score == "boundary_f1" or answers[at].label == guesses[at].label for at in shared)
        return right, len(guesses) + len(answers)

    def tally(self, predicted: Sequence[Sequence[Span]], score: str = "f1") -> Tally:
        counts = [self._counts(number, spans, score) for number, spans in enumerate(predicted)]
        return Tally(*np.hsplit(np.array(counts), 2))

    def scores(self, predicted: Sequence[Sequence[Span]]) -> dict[str, Any]:
        right, guessed, gold = Counter[str](), Counter[str](), Counter[str]()
        placed = 0
        for number, (answers, spans) in enumerate(zip(self.gold, predicted, strict=True)):
            guesses = self.placed(number, spans)
            shared = answers.keys() & guesses.keys()
            placed += len(shared)
            right.update(answers[at].label for at in shared if answers[at].label == guesses[at].label)
            guessed.update(span.label for span in guesses.values())
            gold.update(span.label for span in answers.values())
        scores: dict[str, Any] = {
            "items": len(predicted),
            **_rates(right.total(), guessed.total(), gold.total()),
        }
        if self.task in ("pos", "ner", "punctuate"):
            scores["boundary_f1"] = _rates(placed, guessed.total(), gold.total())["f1"]
        if self.task == "punctuate":
            scores["character_f1"] = score_of([self.tally(predicted, "character_f1")])
        scores["per_class"] = {
            label: {**_rates(right[label], guessed[label], gold[label]), "support": gold[label]}
            for label in sorted({*gold, *guessed})
        }
        return scores
