"""A run's examples as units and tags, and the choices that are made on dev."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from xylograph.data.examples import Example, Span
from xylograph.experiment.blend import likeliest_weights, weighted
from xylograph.experiment.splits import Splits
from xylograph.experiment.task import DevScores
from xylograph.labelling.clauses import BATCH_CHARACTERS
from xylograph.labelling.config import LabelConfig
from xylograph.labelling.labeller import Labeller, Scores, TaggedSequence, Tuning
from xylograph.labelling.metrics import Scorer
from xylograph.labelling.models.crf import coarse_tags
from xylograph.labelling.pairs import plain_clauses
from xylograph.labelling.tags import TagSet
from xylograph.labelling.tasks import WORD_TASKS
from xylograph.labelling.units import AnnotationConventions, PreTokenizer, conventions_of
from xylograph.nn.batching import batches_by_length, batches_in_order
from xylograph.text.script import Script

# An entity or a mark is often likely while none of its labels is, so the best sequence has too few.
RECALL_BIASES = (0.0, 0.3, 0.6, 0.9, 1.3)
_FITTING_UNITS = 40_000


class LabellingDataset:
    def __init__(self, config: LabelConfig, splits: Splits, script: Script) -> None:
        self.config, self.splits = config, splits
        self.tags = TagSet(config.task, splits.labels)
        words = config.task in WORD_TASKS
        self.pre_tokenizer = PreTokenizer(
            script,
            AnnotationConventions("skipped")
            if self.tags.clauses
            else conventions_of(splits.learnt, script, words),
        )
        self.train = self.training_sequences(splits.examples["train"], self.tags)
        dev = splits.examples["dev"]
        self.dev_examples = list(compress(dev, self.pre_tokenizer.cut_all(splits.texts("dev")).lengths))
        self.dev = list(self._sequences(self.dev_examples, self.tags))
        self._dev_units = self.pre_tokenizer.cut_all(example.text for example in self.dev_examples)
        self.borrowed = self.training_sequences(dev * splits.borrowed, self.tags)
        self._scorer = Scorer(self.dev_examples, config.task, script)

    def training_sequences(self, examples: Iterable[Example], tags: TagSet) -> list[TaggedSequence]:
        return [part for sequence in self._sequences(examples, tags) for part in self._parts(sequence)]

    @cached_property
    def with_hints(self) -> tuple[TagSet, list[TaggedSequence], list[TaggedSequence]] | None:
        """Where words to segment have tags: those, and the training and borrowed sequences with them."""
        splits = self.splits
        coarse = coarse_tags(Counter(hint for example in splits.learnt for hint in example.hints))
        if len(labels := sorted(set(coarse.values()))) < 2:
            return None
        tags = TagSet("pos", labels)

        def sequences(examples: Sequence[Example]) -> list[TaggedSequence]:
            def tagged(example: Example) -> Example:
                pairs = zip(example.spans, example.hints, strict=True)
                return replace(example, spans=tuple(s._replace(label=coarse[hint]) for s, hint in pairs))

            return self.training_sequences(map(tagged, examples), tags)

        return tags, sequences(splits.examples["train"]), sequences(splits.examples["dev"] * splits.borrowed)

    def _sequences(self, examples: Iterable[Example], tags: TagSet) -> Iterator[TaggedSequence]:
        for batch in batches_in_order(examples, BATCH_CHARACTERS, lambda example: len(example.text)):
            for example, units in zip(
                batch, self.pre_tokenizer.cut_all(each.text for each in batch), strict=True
            ):
                spans = units.covered_by(plain_clauses(example.spans) if tags.clauses else example.spans)
                yield TaggedSequence(units, tags.encode(spans, len(units)), example.lacks)

    def _parts(self, sequence: TaggedSequence) -> Iterator[TaggedSequence]:
        config, length = self.config, len(sequence.tags)
        edges = [(0, length)] if length else []
        if config.cut == "clause":
            edges = list(zip(*self.tags.spans(sequence.tags), strict=True))
        elif config.cut == "window" and length:
            starts = range(0, max(length - config.overlap, 1), config.window - config.overlap)
            edges = [(start, start + config.window) for start in starts]
        return (
            sequence._replace(units=sequence.units[start:end], tags=sequence.tags[start:end])
            for start, end in edges
        )

    def dev_scores(self, model: Labeller) -> DevScores:
        """The emissions of all dev sequences, end to end, and the transitions."""
        units = [sequence.units for sequence in self.dev]
        scored: dict[int, np.ndarray] = {}
        for batch in batches_by_length(list(map(len, units)), model.block):
            scored.update(zip(batch, model.emissions([units[number] for number in batch]), strict=True))
        return np.concatenate([scored[number] for number in range(len(units))]), model.transitions()

    def _by_sequence(self, scores: DevScores, step: int = 1) -> Scores:
        ends = np.cumsum([len(sequence.tags) for sequence in self.dev])
        return Scores(np.split(scores[0], ends[:-1])[::step], scores[1])

    def dev_spans(
        self, model: Labeller, scores: DevScores, probabilities: bool = False
    ) -> list[Sequence[Span]]:
        return model.decode(self._dev_units, self._by_sequence(scores), probabilities)

    def dev_metrics(self, model: Labeller, scores: DevScores) -> dict[str, Any]:
        """Those of a model with these scores, as it is tuned now."""
        return self._scorer.scores(self.dev_spans(model, scores))

    def dev_loss(
        self, model: Labeller, scores: Sequence[DevScores], weights: list[float], step: int = 1
    ) -> float:
        mixed = self._by_sequence([weighted(arrays, weights) for arrays in zip(*scores, strict=True)], step)
        return model.loss(mixed, [sequence.tags for sequence in self.dev[::step]])

    def dev_score(self, model: Labeller, scores: DevScores) -> tuple[float, float]:
        """The loss and the F1 of a model in training."""
        return self.dev_loss(model, [scores], [1]), self.dev_metrics(model, scores)["f1"]

    def likeliest_weights(self, model: Labeller, scores: Sequence[DevScores]) -> list[float]:
        step = len(scores[0][0]) // _FITTING_UNITS + 1
        sample = [emissions[::step] for emissions, _ in scores]
        return likeliest_weights(lambda weights: self.dev_loss(model, scores, weights, step), sample)

    def tune(self, model: Labeller, scores: DevScores, biased: bool) -> dict[str, Any]:
        """Calibrate the model, choose its recall bias, and return its dev metrics."""
        [scale], tried = self.likeliest_weights(model, [scores]), {}
        for bias in RECALL_BIASES if biased and self.config.task not in WORD_TASKS else [0.0]:
            model.tuning = Tuning(scale, bias)
            tried[bias] = self.dev_metrics(model, scores)
        model.tuning = Tuning(scale, best := max(tried, key=lambda bias: tried[bias]["f1"]))
        return {**tried[best], "loss": self.dev_loss(model, [scores], [scale])}
