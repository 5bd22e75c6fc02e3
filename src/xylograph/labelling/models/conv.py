"""`conv`: a labeller over the convolutional network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from xylograph.labelling.decoding import TagPath
from xylograph.labelling.labeller import Labeller
from xylograph.labelling.local_decoding import local_path
from xylograph.labelling.models.codes import GAP, Coder
from xylograph.labelling.models.conv_network import ConvScorer
from xylograph.labelling.sequences import TaggingUnits
from xylograph.labelling.tags import TagSet
from xylograph.labelling.units import PreTokenizer


def classes_of(tags: TagSet) -> np.ndarray:
    """The network's output for each tag. Of a clause it learns only the mark after each unit, or none."""
    return tags.label + 1 if tags.clauses else np.arange(len(tags))


class ConvLabeller(Labeller):
    kind = "conv"
    block, light = 32_768, True

    def __init__(
        self, pre_tokenizer: PreTokenizer, tags: TagSet, scorer: ConvScorer, hints: list[str]
    ) -> None:
        """`hints` are the parts of speech that a segmenter has learnt too, if any."""
        super().__init__(pre_tokenizer, tags)
        assert self.script
        self.scorer, self.hints, self.coder = scorer, hints, Coder(self.script)

    def emissions(self, sequences: Sequence[TaggingUnits]) -> list[np.ndarray]:
        scores = self.scorer(self.coder.of_sequences(sequences))
        if self.hints:
            # Tags come position by position. A position has the weight of all its labels.
            by_position = scores.reshape(len(scores), len(self.tags), -1)
            best = by_position.max(2, keepdims=True)
            scores = best[..., 0] + np.log(np.exp(by_position - best).sum(2))
        elif self.tags.clauses:
            scores = scores[:, classes_of(self.tags)]
        ends = np.cumsum([len(sequence) + GAP for sequence in sequences]).tolist()
        return [scores[end - len(sequence) : end] for sequence, end in zip(sequences, ends, strict=True)]

    def _decode(
        self, scores: np.ndarray, lengths: np.ndarray, transitions: np.ndarray, sure: bool
    ) -> TagPath:
        return local_path(scores, lengths, self.tags, self.tuning.eagerness)

    def _write(self, folder: Path) -> dict[str, Any]:
        self.scorer.save(folder)
        return {**self.scorer.facts(), "hints": self.hints}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], pre_tokenizer: PreTokenizer, tags: TagSet) -> Self:
        return cls(pre_tokenizer, tags, ConvScorer.load(folder, own), own["hints"])
