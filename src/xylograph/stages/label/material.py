"""A run's examples as cells and tags, and the choices that are made on dev."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xylograph.core.examples import Example
from xylograph.core.script import Script
from xylograph.core.spans.cells import Cutter, Habits, habits_of
from xylograph.core.spans.tasks import WORD_TASKS
from xylograph.models.labelling.blend import best_weights, loss_per_cell, mixed
from xylograph.models.labelling.hinted import coarse_tags
from xylograph.models.labelling.labeller import Labeller, Row, Scores, Tuning, groups
from xylograph.models.labelling.tags import TagSet
from xylograph.report.span_scores import Scorer
from xylograph.stages.label.config import LabelConfig
from xylograph.stages.label.splits import Splits

# An entity or a mark is often likely while none of its labels is, so the best sequence has too few.
EAGERNESS = (0.0, 0.3, 0.6, 0.9, 1.3)


class Material:
    def __init__(self, config: LabelConfig, splits: Splits, script: Script) -> None:
        self.config, self.script = config, script
        self.tags = TagSet(config.task, splits.labels)
        words = config.task in WORD_TASKS
        self.cutter = Cutter(
            script, Habits("skipped") if self.tags.clauses else habits_of(splits.learnt, script, words)
        )
        self.train = self._training_rows(splits.examples["train"], self.tags)
        dev = [
            (example, row)
            for example in splits.examples["dev"]
            if len((row := self._row(example, self.tags)).tags)
        ]
        self.dev = [row for _, row in dev]
        self.borrowed = [part for row in self.dev for part in self._parts(row)] if splits.borrowed else []
        self.dev_examples = [example for example, _ in dev]
        self._scorer = Scorer(self.dev_examples, config.task, script)

    def _training_rows(self, examples: Iterable[Example], tags: TagSet) -> list[Row]:
        return [part for example in examples for part in self._parts(self._row(example, tags))]

    def with_hints(self, splits: Splits) -> tuple[TagSet, list[Row], list[Row]] | None:
        """Where words to segment have tags: those, and the training and borrowed rows with them."""
        coarse = coarse_tags(Counter(hint for example in splits.learnt for hint in example.hints))
        if len(labels := sorted(set(coarse.values()))) < 2:
            return None
        tags = TagSet("pos", labels)

        def rows(examples: Sequence[Example]) -> list[Row]:
            def tagged(example: Example) -> Example:
                pairs = zip(example.spans, example.hints, strict=True)
                return replace(example, spans=tuple(s._replace(label=coarse[hint]) for s, hint in pairs))

            return self._training_rows(map(tagged, examples), tags)

        return tags, rows(splits.examples["train"]), rows(splits.examples["dev"] * splits.borrowed)

    def _row(self, example: Example, tags: TagSet) -> Row:
        cells = self.cutter.cut(example.text)
        return Row(cells, tags.encode(cells.covered_by(example.spans), len(cells)))

    def _parts(self, row: Row) -> Iterator[Row]:
        config, length = self.config, len(row.tags)
        edges = [(0, length)] if length else []
        if config.cut == "clause":
            edges = list(zip(*self.tags.spans(row.tags), strict=True))
        elif config.cut == "window" and length:
            starts = range(0, max(length - config.overlap, 1), config.window - config.overlap)
            edges = [(start, start + config.window) for start in starts]
        return (Row(row.cells[start:end], row.tags[start:end]) for start, end in edges)

    @property
    def dev_tags(self) -> list[np.ndarray]:
        return [row.tags for row in self.dev]

    def dev_scores(self, model: Labeller) -> Scores:
        cells = [row.cells for row in self.dev]
        scored = {
            number: scores
            for group in groups(cells)
            for number, scores in zip(group, model.emissions([cells[n] for n in group]), strict=True)
        }
        return Scores([scored[number] for number in range(len(cells))], model.transitions())

    def dev_metrics(self, model: Labeller, scores: Scores) -> dict[str, Any]:
        """Those of a model with these scores, as it is tuned now."""
        return self._scorer.scores(model.decode([row.cells for row in self.dev], scores))

    def dev_loss(self, model: Labeller, scores: Scores) -> float:
        return loss_per_cell(mixed([scores], [model.tuning.scale]), self.dev_tags, self.tags)

    def tune(self, model: Labeller, scores: Scores, eager: bool = True) -> dict[str, Any]:
        """Calibrate the model, choose its eagerness, and return its dev metrics."""
        [scale] = best_weights([scores], self.dev_tags, self.tags)
        choices: Sequence[float] = EAGERNESS if eager and self.config.task not in WORD_TASKS else [0.0]
        tried = {}
        for eagerness in choices:
            model.tuning = Tuning(scale, eagerness)
            tried[eagerness] = self.dev_metrics(model, scores)
        model.tuning = Tuning(scale, max(tried, key=lambda eagerness: tried[eagerness]["f1"]))
        return {**tried[model.tuning.eagerness], "loss": self.dev_loss(model, scores)}
