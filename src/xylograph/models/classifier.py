"""What every classifier has, and the two that need no features: the majority class and a blend."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from xylograph.core.script import Script
from xylograph.models.calibration import Calibration
from xylograph.models.saving import write_spec


class Classifier:
    kind: ClassVar[str]

    def __init__(self, script: Script, classes: list[str]) -> None:
        self.script = script
        self.classes = classes
        self.calibration = Calibration(1.0, 0.0, [0.0] * len(classes))

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text and a column for each class, before calibration."""
        raise NotImplementedError

    def _write(self, folder: Path) -> dict[str, Any]:
        """Write the model's own files, and return its own part of the spec."""
        raise NotImplementedError

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], script: Script, classes: list[str]) -> Self:
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        facts = {"classes": self.classes, "calibration": asdict(self.calibration)}
        write_spec(folder, "classify", self.kind, facts, self._write(folder), self.script.profile)


class Majority(Classifier):
    kind = "majority"

    def __init__(self, script: Script, classes: list[str], shares: list[float]) -> None:
        super().__init__(script, classes)
        self.shares = shares

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        return np.tile(np.log(self.shares), (len(texts), 1))

    def _write(self, folder: Path) -> dict[str, Any]:
        return {"shares": self.shares}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], script: Script, classes: list[str]) -> Self:
        return cls(script, classes, own["shares"])


class Blend(Classifier):
    kind = "blend"

    def __init__(self, neural: Classifier, linear: Classifier, neural_weight: float) -> None:
        super().__init__(neural.script, neural.classes)
        self.neural, self.linear, self.neural_weight = neural, linear, neural_weight

    def mix(self, neural_scores: np.ndarray, linear_scores: np.ndarray) -> np.ndarray:
        """The members' class weights are left out; the blend has its own."""
        neural, linear = (
            self.neural.calibration.scale * neural_scores,
            self.linear.calibration.scale * linear_scores,
        )
        return self.neural_weight * neural + (1 - self.neural_weight) * linear

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        return self.mix(self.neural.scores(texts), self.linear.scores(texts))

    def _write(self, folder: Path) -> dict[str, Any]:
        self.neural.save(folder / "neural")
        self.linear.save(folder / "linear")
        return {"neural_weight": self.neural_weight}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], script: Script, classes: list[str]) -> Self:
        from xylograph.models.loading import load_classifier

        return cls(
            load_classifier(folder / "neural"), load_classifier(folder / "linear"), own["neural_weight"]
        )
