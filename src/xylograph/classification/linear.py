"""The strong baseline: a linear SVM over TF-IDF of unit and character n-grams."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from xylograph.classification.calibration import best_scale
from xylograph.classification.classifier import Classifier
from xylograph.runtime.folders import WEIGHTS
from xylograph.runtime.textfile import read_json, write_json
from xylograph.text.script import Script

if TYPE_CHECKING:
    from xylograph.classification.splits import ClassSplits

COSTS = (0.1, 0.2, 0.4, 0.8, 1.6)
MAX_FEATURES = 300_000
# Up to here, weighing the classes in training beats shifting their scores after it.
FEW_ROWS = 1000
# A score for a class that the rows at hand never have, or for a label that they always have.
_SURE = 5.0
# A long text is read a block at a time, since its units take fifty times its room.
_BLOCK_CHARACTERS = 100_000
_BLOCK = re.compile("[^ ]+(?: [^ ]+){0,9999}")
# As [feature, class], and the intercepts.
Weights = tuple[np.ndarray, np.ndarray]


def fitted_weights(learner: Any, features: Any, labels: np.ndarray, classes: int) -> Weights:
    """Fits a linear model of scikit-learn."""
    weights, intercepts = (
        np.zeros((features.shape[1], classes), np.float32),
        np.full(classes, -_SURE, np.float32),
    )
    with warnings.catch_warnings(action="ignore"):  # of convergence, and of many classes in few rows
        if labels.ndim == 2:
            intercepts[labels.all(0)] = _SURE
            for label in np.flatnonzero(labels.any(0) & ~labels.all(0)):
                learner.fit(features, labels[:, label])
                weights[:, label], intercepts[label] = learner.coef_[0], learner.intercept_[0]
        elif len(seen := np.unique(labels)) > 1:
            learner.fit(features, labels)
            sides = np.array([-0.5, 0.5]) if len(seen) == 2 else 1
            weights[:, seen], intercepts[seen] = sides * learner.coef_.T, sides * learner.intercept_
    return weights, intercepts


def _blocks(spelled: str) -> Iterator[str]:
    return (block[0] for block in _BLOCK.finditer(spelled))


def _units(spelled: str) -> Iterator[str]:
    return chain.from_iterable(block.split(" ") for block in _blocks(spelled))


def _unit_ngrams(longest: int, spelled: str) -> Iterator[str]:
    for size in range(1, longest + 1):
        shifted = (islice(units, shift, None) for shift, units in enumerate(tee(_units(spelled), size)))
        yield from map(" ".join, zip(*shifted, strict=False))


def _character_ngrams(spelled: str) -> Iterator[str]:
    return (spelled[start : start + size] for size in range(2, 6) for start in range(len(spelled) - size + 1))


def _beginnings(spelled: str) -> Iterator[str]:
    return (word[:size] for word in _units(spelled) for size in range(3, min(len(word) + 2, 8)))


def _vectorizers(script: Script) -> list[TfidfVectorizer]:
    """They read a text's units with spaces between them. Their own analyzers would list all its n-grams."""
    analyzers: list[Callable[[str], Iterator[str]]]
    if script.profile.unit == "word":  # most words are seen once, but their stems recur
        inside = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 6), lowercase=False).build_analyzer()
        analyzers = [lambda spelled: chain.from_iterable(map(inside, _blocks(spelled))), _beginnings]
    elif script.syllabic:
        analyzers = [partial(_unit_ngrams, 2), _character_ngrams]
    else:
        analyzers = [partial(_unit_ngrams, 5 if script.units_per_syllable > 1 else 2)]
    shared = {"lowercase": False, "sublinear_tf": True, "max_features": MAX_FEATURES, "dtype": np.float32}
    return [TfidfVectorizer(analyzer=analyzer, **shared) for analyzer in analyzers]


def _svm(features: sparse.csr_matrix, labels: np.ndarray, classes: int, cost: float) -> Weights:
    balance = "balanced" if len(labels) <= FEW_ROWS else None
    svm = LinearSVC(C=cost, class_weight=balance, tol=1e-2, random_state=0)
    return fitted_weights(svm, features, labels, classes)


class Linear(Classifier):
    kind = "linear"

    def __init__(self, script: Script, classes: list[str]) -> None:
        super().__init__(script, classes)
        self.vectorizers = _vectorizers(script)
        self.weights = self.intercepts = np.zeros(0, np.float32)

    def _spelled(self, text: str) -> str:
        parts, start = [], 0
        while start < len(text):
            block = text[start : start + _BLOCK_CHARACTERS]
            if start + len(block) < len(text):  # its last pre-token may go on
                block = block[: max(self.script.pre_token_starts(block), default=0) or None]
            parts.append(" ".join(self.script.units(block)))
            start += len(block)
        # Padded, or a set of single letters would have no character n-grams at all.
        return " ".join(filter(None, parts)).ljust(2)

    def features(self, texts: Sequence[str]) -> sparse.csr_matrix:
        spelled = list(map(self._spelled, texts))
        return sparse.hstack([vectorizer.transform(spelled) for vectorizer in self.vectorizers], "csr")

    def learn_features(self, texts: Sequence[str]) -> sparse.csr_matrix:
        spelled = list(map(self._spelled, texts))
        return sparse.hstack([vectorizer.fit_transform(spelled) for vectorizer in self.vectorizers], "csr")

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        return self.features(texts) @ self.weights + self.intercepts

    def _write(self, folder: Path) -> dict[str, Any]:
        idf = {f"idf.{number}": vectorizer.idf_ for number, vectorizer in enumerate(self.vectorizers)}
        save_file({"weights": self.weights, "intercepts": self.intercepts, **idf}, folder / WEIGHTS)
        write_json(
            folder / "ngrams.json", [each.get_feature_names_out().tolist() for each in self.vectorizers]
        )
        return {}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], script: Script, classes: list[str]) -> Self:
        model, tensors = cls(script, classes), load_file(folder / WEIGHTS)
        model.weights, model.intercepts = tensors["weights"], tensors["intercepts"]
        if len(model.intercepts) != len(classes):
            raise ValueError(f"the weights are for {len(model.intercepts)} classes")
        for number, ngrams in enumerate(read_json(folder / "ngrams.json")):
            model.vectorizers[number].vocabulary = ngrams
            model.vectorizers[number].idf_ = tensors[f"idf.{number}"]
        return model


def fit_linear(splits: "ClassSplits", script: Script) -> tuple[Linear, np.ndarray, float]:
    """The model, its scores of dev, and the cost of a mistake, C, which rises for as long as dev gains."""
    model, classes = Linear(script, splits.labels), len(splits.labels)
    rounds = [
        (model.learn_features(part.texts), part.labels, model.features(splits.evaluated_texts(part)))
        for part in splits.rounds
    ]
    least = np.inf
    for tried in COSTS:
        parts = []
        for features, labels, evaluated in rounds:
            weights, intercepts = _svm(features, labels, classes, tried)
            parts.append(evaluated @ weights + intercepts)
        loss = best_scale(found := splits.in_dev_order(parts), splits.dev_labels)[1]
        if loss >= least:
            break
        least, cost, scores, model.weights, model.intercepts = loss, tried, found, weights, intercepts
    if splits.folds or splits.borrowed:
        features = model.learn_features([each.text for each in splits.learnt])
        model.weights, model.intercepts = _svm(features, splits.numbers(splits.learnt), classes, cost)
    return model, scores, cost
