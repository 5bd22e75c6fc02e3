"""`crf`: a linear-chain conditional random field over n-grams, radicals and known words."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse

from xylograph.labelling import decoding
from xylograph.labelling.labeller import Labeller, TaggedSequence
from xylograph.labelling.models.crf_training import CrfExample, CrfTraining, indicators
from xylograph.labelling.models.features import (
    Gazetteer,
    UnitFeatures,
    describer,
    feature_hashes,
    gazetteer_entries,
)
from xylograph.labelling.tags import TagSet
from xylograph.labelling.tasks import UNTAGGED
from xylograph.labelling.units import PreTokenizer, TaggingUnits
from xylograph.runtime.folders import WEIGHTS
from xylograph.text.overlap import distinct, find

# A word is known only if another part of the training text has it, as will be so for new text.
_FOLDS = 10
# More passes overfit a large set.
_EPOCHS, _SMALL_SET_EPOCHS, _SMALL_SET = 4, 8, 50_000
# Beyond this many units, features that occur once cost more memory than they are worth.
_MANY_UNITS = 1_000_000
_CHUNK_UNITS = 200_000
# Short sequences are quicker to go through side by side. So a paragraph is cut, after its features are made.
_WHOLE_SEQUENCE, _PART_UNITS = 256, 64
# Time grows with the square of the number of tags.
_WHOLE_TAGS, _MOST_TAGS = 10, 20


class Crf(Labeller):
    kind = "crf"

    def __init__(
        self,
        pre_tokenizer: PreTokenizer,
        tags: TagSet,
        clusters: Mapping[str, int],
        common_forms: bool = True,
    ) -> None:
        """With `common_forms`, all forms of a character are one to it. Format 1 tells them apart."""
        super().__init__(pre_tokenizer, tags)
        assert pre_tokenizer.script
        self.clusters, self.common_forms = clusters, common_forms
        self._describe = describer(pre_tokenizer.script, clusters, common_forms)
        self.gazetteer = Gazetteer.of([])
        self.keys = np.zeros(0, np.uint64)
        self.weights = sparse.csr_array((0, len(tags)), dtype=np.float32)
        self.steps = super().transitions()
        self.bias = np.zeros(len(tags), np.float32)

    def _features(self, features: UnitFeatures, gazetteer: Gazetteer) -> np.ndarray:
        known = None if self.tags.clauses else gazetteer.starting(features)
        return feature_hashes(
            features, known, bool(self.pre_tokenizer.conventions.inner), bool(self.clusters)
        )

    def emissions(self, sequences: Sequence[TaggingUnits]) -> list[np.ndarray]:
        features = UnitFeatures(sequences, self._describe)
        found = find(self.keys, self._features(features, self.gazetteer))
        return features.by_sequence((indicators(found, len(self.keys)) @ self.weights).toarray() + self.bias)

    def transitions(self) -> np.ndarray:
        return self.steps

    def _training_features(self, sequences: Sequence[TaggedSequence]) -> list[np.ndarray]:
        """The features of each sequence."""
        count = min(
            max(_FOLDS, sum(len(sequence.tags) for sequence in sequences) // _CHUNK_UNITS), len(sequences)
        )
        folds = [
            [sequences[number] for number in fold] for fold in np.array_split(range(len(sequences)), count)
        ]
        fold_features = [
            UnitFeatures([sequence.units for sequence in fold], self._describe) for fold in folds
        ]
        entries = [
            [entry for sequence in gazetteer_entries(fold, features, self.tags) for entry in sequence]
            for fold, features in zip(folds, fold_features, strict=True)
        ]
        self.gazetteer = Gazetteer.of([entry for fold in entries for entry in fold])
        found = []
        for features, own in zip(fold_features, entries, strict=True):
            others = Gazetteer.of([entry for fold in entries if fold is not own for entry in fold])
            found += features.by_sequence(self._features(features, others))
        return found

    def fit(self, sequences: Sequence[TaggedSequence]) -> None:
        found = self._training_features(sequences)
        size = sum(map(len, found))
        least, epochs = 1 + (size > _MANY_UNITS), _EPOCHS if size > _SMALL_SET else _SMALL_SET_EPOCHS
        columns = (
            np.concatenate([sequence[:, column] for sequence in found]) for column in range(found[0].shape[1])
        )
        counted = (np.unique(column, return_counts=True) for column in columns)
        keys = distinct([values[counts >= least] for values, counts in counted])
        examples, unsure = [], cache(self.tags.unsure)
        for sequence in sequences:
            units, tags = find(keys, found.pop(0)).astype(np.int32), sequence.tags
            step = _PART_UNITS if len(tags) > _WHOLE_SEQUENCE else _WHOLE_SEQUENCE
            examples += [
                CrfExample(units[start : start + step], tags[start : start + step], unsure(sequence.lacks))
                for start in range(0, len(tags), step)
            ]
        learner = CrfTraining(examples, self.tags.allowed)
        learner.fit(epochs)
        self.keys, self.weights, self.steps = keys, learner.weights, learner.transitions
        # A tag that training lacks has no weights to speak against it.
        unseen = (
            np.bincount(np.concatenate([sequence.tags for sequence in sequences]), minlength=len(self.tags))
            == 0
        )
        self.bias[unseen] = -np.abs(self.weights.data).max(initial=1)

    def _write(self, folder: Path) -> dict[str, Any]:
        weights = self.weights
        arrays = {"keys": self.keys, "steps": self.steps, "bias": self.bias, **vars(self.gazetteer)}
        save_file(
            {**arrays, "values": weights.data, "tags": weights.indices, "ends": weights.indptr},
            folder / WEIGHTS,
        )
        return {"clusters": self.clusters, "common_forms": self.common_forms}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], pre_tokenizer: PreTokenizer, tags: TagSet) -> Self:
        model = cls(pre_tokenizer, tags, own["clusters"], own.get("common_forms", False))
        saved = load_file(folder / WEIGHTS)
        model.keys, model.steps, model.bias = saved["keys"], saved["steps"], saved["bias"]
        model.gazetteer = Gazetteer(saved["words"], saved["labels"])
        model.weights = sparse.csr_array(
            (saved["values"], saved["tags"], saved["ends"]), (len(model.keys), len(tags))
        )
        model.weights.check_format()
        return model


def coarse_tags(counts: Counter[str]) -> dict[str, str]:
    """The commonest tags stay. Others keep their first part, as v of v.past, and the rarest become one."""
    whole = dict(counts.most_common(_WHOLE_TAGS))
    coarse = {tag: tag if tag in whole else re.split(r"[-._+:]", tag)[0] for tag in counts}
    totals: Counter[str] = Counter()
    for tag, count in counts.items():
        totals[coarse[tag]] += count
    kept = dict(totals.most_common(_MOST_TAGS))
    return {tag: short if short in kept else UNTAGGED for tag, short in coarse.items()}


class Hinted(Labeller):
    """A segmenter that learns its words' tags too. What may follow a noun helps to find where it ends."""

    kind = "hinted"

    def __init__(self, tags: TagSet, tagger: Labeller) -> None:
        super().__init__(tagger.pre_tokenizer, tags)
        self.tagger = tagger

    def emissions(self, sequences: Sequence[TaggingUnits]) -> list[np.ndarray]:
        """A position scores what the tagger's best sequence with it does."""
        fine = self.tagger.tags
        scores = self.tagger.scores(sequences)
        best = decoding.best_through(
            scores.emissions, np.where(fine.allowed, scores.transitions, decoding.FORBIDDEN)
        )
        groups = [fine.position == position for position in self.tags.position]
        return [np.stack([sequence[:, group].max(1) for group in groups], 1) for sequence in best]

    def _write(self, folder: Path) -> dict[str, Any]:
        self.tagger.save(folder / "tagger")
        return {}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], pre_tokenizer: PreTokenizer, tags: TagSet) -> Self:
        return cls(tags, Labeller.load(folder / "tagger"))
