"""Any saved model behind one call."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, overload

import numpy as np

from xylograph.core.artifact import model_folder
from xylograph.core.errors import UserError
from xylograph.models.classifier import SPEC
from xylograph.models.loading import load_classifier

BATCH = 1024
Prediction = dict[str, Any]


class Predictor:
    def __init__(self, path: Path) -> None:
        folder = model_folder(path)
        if not (folder / SPEC).is_file():
            if (folder / "config.json").is_file():
                raise UserError(
                    f"{path} is an encoder, which has no labels. Give it to `classify` as --encoder."
                )
            raise UserError(f"{path} holds no saved model. Give the folder that `classify` wrote.")
        self.model = load_classifier(folder)
        self.script = self.model.script
        self.classes = self.model.classes

    def _batch(self, texts: list[str]) -> list[Prediction]:
        predictions: list[Prediction] = [
            {"text": text, "label": None, "probability": None, "probabilities": {}, "spans": []}
            for text in texts
        ]
        # A blank line keeps its place, and has no class.
        if filled := [each for each in predictions if each["text"].strip()]:
            rows = np.exp(self.model.calibration(self.model.scores([each["text"] for each in filled])))
            for prediction, row in zip(filled, rows, strict=True):
                shares = dict(zip(self.classes, row.round(6).tolist(), strict=True))
                label = self.classes[row.argmax()]
                prediction.update(label=label, probability=shares[label], probabilities=shares)
        return predictions

    @overload
    def predict(self, texts: str) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, texts: Iterable[str]) -> list[Prediction]: ...
    def predict(self, texts: str | Iterable[str]) -> Prediction | list[Prediction]:
        """For a text, or for each of several: the text itself, its label and the probabilities."""
        if isinstance(texts, str):
            return self._batch([texts])[0]
        given = list(texts)
        return [
            each
            for start in range(0, len(given), BATCH)
            for each in self._batch(given[start : start + BATCH])
        ]

    __call__ = predict
