"""Several labellers as one, and the weights that make their scores probabilities."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from xylograph.core.spans.cells import Cells, Cutter
from xylograph.models.labelling import decoding
from xylograph.models.labelling.labeller import Labeller, Scores
from xylograph.models.labelling.tags import TagSet

_FITTING_CELLS = 40_000


def mixed(members: Sequence[Scores], weights: Sequence[float]) -> Scores:
    def total(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.tensordot(np.array(weights, np.float32), arrays, 1)

    rows = zip(*(member.emissions for member in members), strict=True)
    return Scores([total(row) for row in rows], total([member.transitions for member in members]))


def loss_per_cell(scores: Scores, gold: Sequence[np.ndarray], tags: TagSet) -> float:
    transitions = np.where(tags.allowed, scores.transitions, decoding.FORBIDDEN)
    right = sum(
        row[np.arange(len(path)), path].sum(dtype=float)
        + scores.transitions[path[:-1], path[1:]].sum(dtype=float)
        for row, path in zip(scores.emissions, gold, strict=True)
    )
    return float(decoding.log_partition(scores.emissions, transitions) - right) / sum(map(len, gold))


def best_weights(members: Sequence[Scores], gold: Sequence[np.ndarray], tags: TagSet) -> list[float]:
    """The weights under which the gold tags are most probable. For one member, this calibrates it."""
    from scipy.optimize import minimize

    step = sum(map(len, gold)) // _FITTING_CELLS + 1
    sample = [Scores(member.emissions[::step], member.transitions) for member in members]
    # A perceptron's scores have no natural size, so each member's are first brought to a like spread.
    spreads = np.array([np.concatenate(each.emissions).std(1).mean() + 1e-6 for each in sample])

    def loss(shares: np.ndarray) -> float:
        # The pull towards zero keeps a dev set without mistakes from asking for certainty.
        prior = float(shares @ shares) / 200 / sum(map(len, gold[::step]))
        return loss_per_cell(mixed(sample, (shares / spreads).tolist()), gold[::step], tags) + prior

    start, bounds = np.full(len(members), 2 / len(members)), [(0.01, 100)] * len(members)
    best = minimize(loss, start, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-3, "ftol": 1e-4})
    return (best.x / spreads).tolist()


class Blend(Labeller):
    kind = "blend"

    def __init__(self, members: Sequence[Labeller], weights: Sequence[float]) -> None:
        super().__init__(members[0].cutter, members[0].tags)
        self.members, self.weights = members, weights

    def emissions(self, rows: Sequence[Cells]) -> list[np.ndarray]:
        scores = [member.scores(rows) for member in self.members]
        return list(mixed(scores, self.weights).emissions)

    def transitions(self) -> np.ndarray:
        return mixed([Scores([], member.transitions()) for member in self.members], self.weights).transitions

    def _write(self, folder: Path) -> dict[str, Any]:
        for number, member in enumerate(self.members):
            member.save(folder / f"member-{number}")
        return {"weights": list(self.weights)}

    @classmethod
    def read(cls, folder: Path, own: dict[str, Any], cutter: Cutter, tags: TagSet) -> Self:
        from xylograph.models.loading import load_labeller

        members = [load_labeller(folder / f"member-{number}") for number in range(len(own["weights"]))]
        return cls(members, own["weights"])
