"""Several models as one: their scores are added, each times a weight."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xylograph.experiment.model import Model


def weighted(arrays: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    return np.tensordot(np.array(weights, np.float32), arrays, 1)


def likeliest_weights(loss: Callable[[list[float]], float], scores: Sequence[np.ndarray]) -> list[float]:
    """The members' weights of least loss, given their scores as [item, label]. One member is calibrated."""
    from scipy.optimize import minimize

    # Models score on different scales, so each member's are first brought to a like spread.
    spreads = np.array([each.std(1).mean() + 1e-6 for each in scores])

    def objective(shares: np.ndarray) -> float:
        # The pull towards zero keeps a dev set without mistakes from asking for certainty.
        return loss((shares / spreads).tolist()) + float(shares @ shares) / 200 / len(scores[0])

    start, bounds = np.full(len(scores), 2 / len(scores)), [(0.01, 100)] * len(scores)
    best = minimize(objective, start, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-3, "ftol": 1e-4})
    return (best.x / spreads).tolist()


class Blend(Model):
    kind = "blend"
    members: Sequence[Any]
    weights: Sequence[float]

    def _write(self, folder: Path) -> dict[str, Any]:
        for number, member in enumerate(self.members):
            member.save(folder / f"member-{number}")
        return {"weights": list(self.weights)}

    @classmethod
    def _read_members(cls, folder: Path, own: dict[str, Any]) -> list[Any]:
        return [cls.load(folder / f"member-{number}") for number in range(len(own["weights"]))]
