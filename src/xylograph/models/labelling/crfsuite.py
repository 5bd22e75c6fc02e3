"""`crf`: trained by CRFsuite, and saved as plain arrays that need no CRFsuite to run."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse

from xylograph.core.overlap import find
from xylograph.core.spans.cells import Cells, Cutter
from xylograph.models.labelling.features import Lexicon, Strip, describer, entries_of, features
from xylograph.models.labelling.labeller import Labeller, Row
from xylograph.models.labelling.tags import TagSet
from xylograph.models.saving import WEIGHTS

# A word is known only if another part of the training text has it, as will be so for new text.
_FOLDS = 10
# The averaged perceptron matches passive-aggressive training, sooner. More passes overfit a large set.
_EPOCHS, _SMALL_SET_EPOCHS, _SMALL_SET = 5, 10, 50_000
# Beyond this many cells, features that occur once cost more memory than they are worth.
_MANY_CELLS = 1_000_000
_CHUNK_CELLS = 200_000
# A perceptron learns once from a row, however long. So a paragraph is cut, after its features are made.
_WHOLE_ROW_CELLS, _PART_CELLS = 256, 64


class Crf(Labeller):
    kind = "crf"

    def __init__(self, cutter: Cutter, tags: TagSet, clusters: Mapping[str, int]) -> None:
        super().__init__(cutter, tags)
        assert cutter.script
        self.clusters = clusters
        self._describe = describer(cutter.script, clusters)
        self.lexicon = Lexicon.of([])
        self.keys = np.zeros(0, np.uint64)
        self.weights = sparse.csr_array((0, len(tags)), dtype=np.float32)
        self.steps = super().transitions()
        self.bias = np.zeros(len(tags), np.float32)

    def _features(self, strip: Strip, lexicon: Lexicon) -> np.ndarray:
        known = None if self.tags.clauses else lexicon.starting(strip)
        return features(strip, known, bool(self.cutter.habits.inner), bool(self.clusters))

    def emissions(self, rows: Sequence[Cells]) -> list[np.ndarray]:
        strip = Strip(rows, self._describe)
        found = find(self.keys, self._features(strip, self.lexicon))
        ends = np.append(0, (found >= 0).sum(1).cumsum())
        present = sparse.csr_array(
            (np.ones(ends[-1], np.float32), found[found >= 0], ends), (len(found), len(self.keys))
        )
        return strip.by_row((present @ self.weights).toarray() + self.bias)

    def transitions(self) -> np.ndarray:
        return self.steps

    def _training_features(self, rows: Sequence[Row]) -> list[np.ndarray]:
        """The features of each row."""
        count = min(max(_FOLDS, sum(len(row.tags) for row in rows) // _CHUNK_CELLS), len(rows))
        folds = [[rows[number] for number in fold] for fold in np.array_split(range(len(rows)), count)]
        strips = [Strip([row.cells for row in fold], self._describe) for fold in folds]
        entries = [
            [entry for row in entries_of(fold, strip, self.tags) for entry in row]
            for fold, strip in zip(folds, strips, strict=True)
        ]
        self.lexicon = Lexicon.of([entry for fold in entries for entry in fold])
        found = []
        for strip, own in zip(strips, entries, strict=True):
            others = Lexicon.of([entry for fold in entries if fold is not own for entry in fold])
            found += strip.by_row(self._features(strip, others))
        return found

    def fit(self, rows: Sequence[Row]) -> None:
        import pycrfsuite

        found = self._training_features(rows)
        size = sum(map(len, found))
        least, epochs = 1 + (size > _MANY_CELLS), _EPOCHS if size > _SMALL_SET else _SMALL_SET_EPOCHS
        columns = (np.concatenate([row[:, column] for row in found]) for column in range(found[0].shape[1]))
        counted = (np.unique(column, return_counts=True) for column in columns)
        keys = np.unique(np.concatenate([values[counts >= least] for values, counts in counted]))
        trainer = pycrfsuite.Trainer("ap", verbose=False)
        trainer.set_params({"max_iterations": epochs, "feature.possible_transitions": True})
        for row in rows:
            cells = find(keys, found.pop(0)).tolist()
            named, tags = [[str(key) for key in cell if key >= 0] for cell in cells], row.tags
            step = _PART_CELLS if len(tags) > _WHOLE_ROW_CELLS else _WHOLE_ROW_CELLS
            for start in range(0, len(tags), step):
                trainer.append(named[start : start + step], map(str, tags[start : start + step]))
        with TemporaryDirectory(prefix="xylograph-") as scratch:
            if os.name == "posix":  # CRFsuite shuffles with the C library's generator
                ctypes.CDLL(None).srand(1)
            trainer.train(f"{scratch}/model")
            trainer.clear()
            with pycrfsuite.Tagger().open(f"{scratch}/model") as tagger:
                learnt = tagger.info()
        for (before, after), weight in learnt.transitions.items():
            self.steps[int(before), int(after)] = weight
        places = np.array([(int(key), int(tag)) for key, tag in learnt.state_features], int).reshape(-1, 2)
        used, feature = np.unique(places[:, 0], return_inverse=True)
        values = np.array(list(learnt.state_features.values()), np.float32)
        self.keys = keys[used]
        self.weights = sparse.csr_array((values, (feature, places[:, 1])), (len(used), len(self.tags)))
        # CRFsuite never weighed a tag that training lacks.
        unseen = np.bincount(np.concatenate([row.tags for row in rows]), minlength=len(self.tags)) == 0
        self.bias[unseen] = -np.abs(values).max(initial=1)

    def _write(self, folder: Path) -> dict[str, Any]:
        weights = self.weights
        arrays = {"keys": self.keys, "steps": self.steps, "bias": self.bias, **vars(self.lexicon)}
        save_file(
            {**arrays, "values": weights.data, "tags": weights.indices, "ends": weights.indptr},
            folder / WEIGHTS,
        )
        return {"clusters": self.clusters}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], cutter: Cutter, tags: TagSet) -> Self:
        model, saved = cls(cutter, tags, own["clusters"]), load_file(folder / WEIGHTS)
        model.keys, model.steps, model.bias = saved["keys"], saved["steps"], saved["bias"]
        model.lexicon = Lexicon(saved["words"], saved["labels"])
        model.weights = sparse.csr_array(
            (saved["values"], saved["tags"], saved["ends"]), (len(model.keys), len(tags))
        )
        model.weights.check_format()
        return model
