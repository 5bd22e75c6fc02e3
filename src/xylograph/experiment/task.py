"""What a run needs to know of its task. `classification.stage` and `labelling.stage` each fill this in."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np

from xylograph.data.examples import Example
from xylograph.experiment.candidates import Candidate
from xylograph.experiment.model import Model
from xylograph.experiment.predictions import Record
from xylograph.experiment.splits import Splits
from xylograph.nn.embeddings import EmbeddingSources
from xylograph.report.bootstrap import Tally
from xylograph.runtime.progress import log
from xylograph.text.script import Script

M = TypeVar("M")
Curve = list[dict[str, float]]
# What a model says of the dev set. A blend adds these up, array by array.
DevScores = Sequence[np.ndarray]


@dataclass
class Fit:
    model: Any
    scores: DevScores
    facts: dict[str, Any] = field(default_factory=dict)
    with_dev: Callable[[], Any] | None = None
    """Gives the model once it has learnt a borrowed dev set too."""


class Task:
    KIND: ClassVar[str]
    MODEL: ClassVar[type[Model]]
    BLEND: ClassVar[Any]
    """The class that takes members and their weights."""
    SCORES: ClassVar[tuple[str, ...]]
    """What the table compares. The first is the selection metric."""
    SCORE_NAME: ClassVar[str]
    PRINTED: ClassVar[dict[str, str]] = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
    """The scores that papers print, with their titles."""
    PER_TOKEN: ClassVar[bool] = True
    """Whether a network answers for each token, or for a whole text."""
    UNSEEDED: ClassVar[tuple[str, ...]]
    """The models that draw nothing at random."""
    FROZEN: ClassVar[tuple[str, ...]] = ()
    """The networks that draw nothing at random either."""
    STRONG_BASELINE: ClassVar[str]
    """The model that every blend has, beside the networks."""

    def __init__(self, config: Any, splits: Splits, sources: EmbeddingSources) -> None:
        self.config, self.splits, self.sources, self.script = config, splits, sources, sources.script

    @staticmethod
    def read_splits(config: Any, script: Script) -> Splits:
        raise NotImplementedError

    @staticmethod
    def inputs(config: Any) -> dict[str, str]:
        """Digests of what else the result depends on."""
        return {}

    @staticmethod
    def candidates(config: Any, script: Script) -> list[Candidate]:
        """The baselines first, and a blend last, since it needs the others."""
        raise NotImplementedError

    def lineup(self) -> list[Candidate]:
        """The candidates, and any that suit this data."""
        return self.candidates(self.config, self.script)

    def reason_to_skip(self, candidate: Candidate, scores: Mapping[Candidate, float]) -> str:
        """Why it is not worth its time, given the dev scores of those before it. Empty if it is."""
        return ""

    def check_custom(self, name: str) -> None:
        """A lab's own network is tried once before anything trains, so that a mistake in it costs no time."""
        from xylograph.nn.custom import try_custom

        try_custom(name, self.PER_TOKEN)

    def fit(self, candidate: Candidate, seed: int, learning_rate: float | None) -> Fit:
        """`learning_rate` is the one that an earlier seed chose."""
        raise NotImplementedError

    def likeliest_weights(self, members: Sequence[Any], scores: Sequence[DevScores]) -> list[float]:
        raise NotImplementedError

    def tune(self, fit: Fit) -> dict[str, Any]:
        """Calibrate the model on dev, note what was chosen, and return its dev metrics with its `loss`."""
        raise NotImplementedError

    def dev_records(self, fit: Fit) -> list[Record]:
        raise NotImplementedError

    def records(self, model: Any, examples: Sequence[Example]) -> list[Record]:
        raise NotImplementedError

    def metrics(self, records: Sequence[Record]) -> dict[str, Any]:
        raise NotImplementedError

    @staticmethod
    def tally(records: Sequence[Record], script: Script, score: str = "f1") -> Tally:
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        """What the run's metrics say of its data."""
        raise NotImplementedError

    def report(self, records: Sequence[Record], metrics: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """The report's template, and what only that one shows."""
        raise NotImplementedError

    def at_best_learning_rate(
        self, name: str, rates: Sequence[float], train: Callable[[float], tuple[M, Curve, int]]
    ) -> tuple[M, dict[str, Any]]:
        """`train` gives a model, its curve and its epoch."""
        search = []

        def fits() -> Iterator[tuple[float, M, dict[str, Any]]]:
            for rate in rates:
                model, curve, epoch = train(rate)
                point = curve[epoch - 1]
                search.append({"rate": rate, "dev_score": point["dev_score"]})
                if len(rates) > 1:
                    log.info(
                        "%s: learning rate %g has dev loss %.3f and %s %.1f",
                        *(name, rate, point["dev_loss"], self.SCORE_NAME, 100 * point["dev_score"]),
                    )
                yield point["merit"], model, {"chosen": {"rate": rate, "epoch": epoch}, "curve": curve}

        _, model, facts = max(fits(), key=lambda fit: fit[0])
        return model, {**facts, "search": search}
