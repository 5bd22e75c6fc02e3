"""What every labeller has: it turns scores of tags into spans of the user's text, at any length."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import compress, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from xylograph.data.examples import PackedSpans, Span
from xylograph.experiment.model import Model
from xylograph.labelling import decoding
from xylograph.labelling.constraints import Constraints
from xylograph.labelling.decoding import TagPath
from xylograph.labelling.lemmas import Lemmas
from xylograph.labelling.sequences import PackedUnits, TaggingUnits, UnitSpans, ranges
from xylograph.labelling.tags import Position, TagSet
from xylograph.labelling.units import AnnotationConventions, PreTokenizer
from xylograph.labelling.wordlist import FORBIDDEN as FORBIDDEN_NAME
from xylograph.labelling.wordlist import Matcher
from xylograph.nn.batching import batches_by_length
from xylograph.text.offsets import Layout
from xylograph.text.script import Script

if TYPE_CHECKING:
    from xylograph.labelling.models.paired import PairedMarker

# Units that are scored at once, and those around a block of a long text that only give it context.
BLOCK = 8192
CONTEXT = 64


class TaggedSequence(NamedTuple):
    """A training example."""

    units: TaggingUnits
    tags: np.ndarray
    lacks: tuple[str, ...] = ()
    """The labels that its source does not annotate."""


class Scores(NamedTuple):
    """What a model says of some sequences."""

    emissions: Sequence[np.ndarray]
    transitions: np.ndarray


@dataclass
class Tuning:
    """Chosen on dev."""

    scale: float = 1.0
    """Makes the model's confidence as high as it deserves."""
    eagerness: float = 0.0
    """The recall bias, which is added to the score of each span. It trades precision for recall."""


class Labeller(Model):
    KINDS: ClassVar = {
        "baseline": "labelling.models.counting:Baseline",
        "hmm": "labelling.models.counting:Hmm",
        "crf": "labelling.models.crf:Crf",
        "hinted": "labelling.models.crf:Hinted",
        "conv": "labelling.models.conv:ConvLabeller",
        "neural": "labelling.models.neural:NeuralLabeller",
        "blend": "labelling.models.blend:LabellerBlend",
    }
    block = BLOCK
    light = False
    """Whether its network is so small that batches gain by running side by side."""
    paired: "PairedMarker | None" = None
    """Puts quotation and title marks among a punctuator's marks."""
    lemmas: Lemmas | None = None
    """What training has learnt of them, to be saved with the model."""

    def __init__(self, pre_tokenizer: PreTokenizer, tags: TagSet) -> None:
        self.pre_tokenizer, self.tags, self.tuning = pre_tokenizer, tags, Tuning()
        self.task, self.script = tags.task, pre_tokenizer.script

    def emissions(self, sequences: Sequence[TaggingUnits]) -> list[np.ndarray]:
        """For each sequence, which is never empty, a score for each unit and tag."""
        raise NotImplementedError

    def transitions(self) -> np.ndarray:
        """A score for each tag and the tag after it."""
        return np.zeros((len(self.tags), len(self.tags)), np.float32)

    def scores(self, sequences: Sequence[TaggingUnits]) -> Scores:
        return Scores(self.emissions(sequences), self.transitions())

    def loss(self, scores: Scores, gold: Sequence[np.ndarray]) -> float:
        right = sum(
            emissions[np.arange(len(path)), path].sum(dtype=float)
            + scores.transitions[path[:-1], path[1:]].sum(dtype=float)
            for emissions, path in zip(scores.emissions, gold, strict=True)
        )
        transitions = np.where(self.tags.allowed, scores.transitions, decoding.FORBIDDEN)
        return float(decoding.log_partition(scores.emissions, transitions) - right) / sum(map(len, gold))

    def _facts(self) -> dict[str, Any]:
        conventions = asdict(self.pre_tokenizer.conventions)
        facts = {"labels": self.tags.labels, "habits": conventions, "tuning": asdict(self.tuning)}
        return facts | ({"paired": self.paired.facts()} if self.paired else {})

    def save(self, folder: Path) -> None:
        if self.paired:
            self.paired.save(folder / "paired")
        super().save(folder)
        if self.lemmas:
            self.lemmas.save(folder)

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], pre_tokenizer: PreTokenizer, tags: TagSet) -> Self:
        raise NotImplementedError

    @classmethod
    def _restore(cls, folder: Path, spec: dict[str, Any], script: Script) -> Self:
        pre_tokenizer = PreTokenizer(script, AnnotationConventions(**spec["habits"]))
        model = cls.read(folder, spec["model"], pre_tokenizer, TagSet(spec["task"], spec["labels"]))
        model.tuning = Tuning(**spec["tuning"])
        if "paired" in spec:
            from xylograph.labelling.models.paired import PairedMarker

            model.paired = PairedMarker.load(folder / "paired", spec["paired"], script)
        return model

    @property
    def recall_bias(self) -> np.ndarray:
        """For each tag: it favours those that end a span."""
        return self.tuning.eagerness * (self.tags.position & (Position.LAST | Position.ONLY) > 0)

    def _decode(
        self, scores: np.ndarray, lengths: np.ndarray, transitions: np.ndarray, sure: bool
    ) -> TagPath:
        """Of sequences end to end. Without `sure`, the path need have no probabilities."""
        allowed = np.where(self.tags.allowed, self.tuning.scale * transitions, decoding.FORBIDDEN)
        paths = decoding.best_paths(np.split(scores, lengths.cumsum()[:-1]), allowed, self.recall_bias, sure)
        return TagPath(*map(np.concatenate, zip(*paths, strict=True)))

    def _settled(
        self, emissions: Sequence[np.ndarray], places: np.ndarray, constraints: Constraints
    ) -> np.ndarray:
        scores = np.concatenate(emissions, dtype=np.float32)
        scores *= self.tuning.scale
        constraints.penalise(scores, places)
        return scores

    def _long_path(self, units: TaggingUnits, places: np.ndarray, constraints: Constraints) -> TagPath:
        """Block by block. Each is pinned to the last tag of the one before, so spans run across."""
        path, transitions = TagPath.empty(len(units)), self.transitions()
        for start in range(0, len(units), self.block):
            before = min(start, CONTEXT)
            part = slice(start - before, start + self.block + CONTEXT)
            scores = self._settled(self.emissions([units[part]]), places[part], constraints)
            decoded = self._decode(scores, lengths := np.array([len(scores)]), transitions, True)
            if before and decoded.tags[before - 1] != path.tags[start - 1]:
                scores[before - 1, np.arange(len(self.tags)) != path.tags[start - 1]] = decoding.FORBIDDEN
                decoded = self._decode(scores, lengths, transitions, True)
            for whole, block in zip(path, decoded, strict=True):
                whole[start : start + self.block] = block[before : before + self.block]
        return path

    def _spans(self, units: PackedUnits, path: TagPath, constraints: Constraints) -> list[Sequence[Span]]:
        firsts, ends = self.tags.spans(path.tags)
        running = np.cumsum(path.after, dtype=np.float64)
        # What matters of a clause is its mark; of other spans, every unit.
        sure = (
            path.alone[ends - 1]
            if self.tags.clauses
            else path.alone[firsts] + running[ends - 1] - running[firsts]
        )
        names = constraints.names[ends - 1]
        found = UnitSpans(
            firsts,
            ends,
            np.where(
                names != "", names, np.array(self.tags.labels, object)[self.tags.label[path.tags[ends - 1]]]
            ),
            np.where(names != "", 1, np.exp(np.minimum(sure, 0), dtype=float).round(4)),
        )
        openings: dict[int, tuple[str, float]] = {}
        if self.paired:
            found, openings = self.paired.added(units, found)
        places = self.pre_tokenizer.place(units, found.firsts, found.ends, self.tags.clauses)
        columns = [column.tolist() for column in (*places, found.labels, found.confidences)]
        spans: list[Sequence[Span]] = [
            PackedSpans.from_columns(*(column[first:end] for column in columns))
            for first, end in pairwise(np.searchsorted(found.firsts, units.edges).tolist())
        ]
        for number, (marks, confidence) in openings.items():
            start = spans[number][0].start
            spans[number] = PackedSpans([Span(start, start, marks, confidence), *spans[number]])
        return spans

    def decode(self, units: PackedUnits, scores: Scores, probabilities: bool = False) -> list[Sequence[Span]]:
        """Spans from scores that are at hand. No text may be empty."""
        constraints = Constraints(units, self.tags, self.pre_tokenizer)
        settled = self._settled(scores.emissions, np.arange(len(units.keys)), constraints)
        path = self._decode(settled, units.lengths, scores.transitions, probabilities)
        return self._spans(units, path, constraints)

    def predict(
        self,
        texts: Sequence[str],
        layout: Layout | None = None,
        words: Matcher | None = None,
        fixed: Sequence[Sequence[Span]] | None = None,
    ) -> list[Sequence[Span]]:
        """The spans of each text. `fixed` gives each text's words, where they are known."""
        units = self.pre_tokenizer.cut_all(texts, layout)
        constraints = Constraints(units, self.tags, self.pre_tokenizer, words, fixed)
        path, lengths = TagPath.empty(len(units.keys)), units.lengths
        for group in batches_by_length(lengths, self.block):
            places = ranges(units.edges[group], lengths[group])
            if len(places) > self.block:
                decoded = self._long_path(units[group[0]], places, constraints)
            else:
                scores = self._settled(self.emissions([units[n] for n in group]), places, constraints)
                decoded = self._decode(scores, lengths[group], self.transitions(), True)
            for whole, part in zip(path, decoded, strict=True):
                whole[places] = part
        found = self._spans(units, path, constraints)
        if words and self.tags.task == "ner":
            return [self._not_forbidden(*pair, layout, words) for pair in zip(found, texts, strict=True)]
        return found

    def _not_forbidden(
        self, spans: Sequence[Span], text: str, layout: Layout | None, words: Matcher
    ) -> Sequence[Span]:
        names = self.pre_tokenizer.cut_all((text[span.start : span.end] for span in spans), layout)
        return PackedSpans(compress(spans, (words.label_of(name) != FORBIDDEN_NAME for name in names)))
