"""Trains, calibrates and scores one classifier."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from xylograph.comparison.candidates import Candidate
from xylograph.comparison.predictions import write_predictions
from xylograph.comparison.trials import Curve, Trials
from xylograph.core.artifact import Artifact
from xylograph.models.calibration import best_scale, calibrate, macro_f1
from xylograph.models.classifier import Blend, Classifier, Majority
from xylograph.models.linear import COSTS, Linear
from xylograph.models.loading import load_classifier
from xylograph.models.starts import Starts
from xylograph.report.scores import classification_scores
from xylograph.stages.classify.candidates import BASELINES
from xylograph.stages.classify.config import ClassifyConfig
from xylograph.stages.classify.splits import Round, Splits

BLEND_WEIGHTS = np.linspace(0, 1, 11).round(1).tolist()
# The model, its scores of dev, and what was chosen.
Fitted = tuple[Classifier, np.ndarray, dict[str, Any]]


class ClassifierTrials(Trials):
    SCORES = ("macro_f1", "accuracy", "weighted_f1")
    SCORE_NAME = "macro-F1"
    UNSEEDED = BASELINES

    def __init__(
        self, config: ClassifyConfig, starts: Starts, artifact: Artifact, splits: Splits, unseen: np.ndarray
    ) -> None:
        """`unseen` marks the scored items that neither training nor pretraining has."""
        super().__init__(config, starts, artifact)
        self.config, self.script, self.splits, self.unseen = config, starts.script, splits, unseen
        self.dev_labels = splits.numbers("dev")

    def _in_dev_order(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        """From each round's scores of the rows that it judged."""
        return np.concatenate(scores)[np.concatenate([part.judged for part in self.splits.rounds]).argsort()]

    def _linear(self) -> Fitted:
        splits, model = self.splits, Linear(self.script, self.splits.classes)
        rounds = [
            model.try_costs(part.texts, part.labels, splits.judged_texts(part)) for part in splits.rounds
        ]
        scores = {cost: self._in_dev_order([each[cost] for each in rounds]) for cost in COSTS}
        cost = min(COSTS, key=lambda cost: best_scale(scores[cost], self.dev_labels)[1])
        model.fit(splits.whole.texts, splits.whole.labels, cost)
        return model, scores[cost], {"chosen": {"cost": cost}}

    def _neural(self, candidate: Candidate, seed: int) -> Fitted:
        from xylograph.models.embedders import default_rate
        from xylograph.stages.classify.tuning import train_neural

        start, splits = self.start(candidate), self.splits

        def trained(rate: float, part: Round) -> tuple[Classifier, Curve, int]:
            return train_neural(candidate, start, rate, seed, splits, part, self.script, self.config)

        def judged(rate: float) -> tuple[tuple[Classifier, np.ndarray], Curve, int]:
            scores, curves = [], []
            for part in splits.rounds:
                model, curve, epoch = trained(rate, part)
                scores.append(model.scores(splits.judged_texts(part)))
                curves.append(curve)
            means = [
                {key: mean(point[key] for point in points) for key in points[0]}
                for points in zip(*curves, strict=False)
            ]
            return (model, self._in_dev_order(scores)), means, min(epoch, len(means))

        (model, scores), facts = self.at_best_rate(candidate, default_rate(start), judged)
        return trained(facts["chosen"]["rate"], splits.whole)[0] if splits.folds else model, scores, facts

    def _blend(self, seed: int) -> Fitted:
        trials = max(
            (each for each in self.done.values() if each and each[0].candidate.embedding), key=self.merit
        )
        neural, linear = trials[self.config.all_seeds.index(seed)], self.done["linear"][0]
        members = load_classifier(neural.folder / "model"), load_classifier(linear.folder / "model")
        scores = np.load(neural.folder / "dev.npy"), np.load(linear.folder / "dev.npy")

        def merit(blend: Blend) -> tuple[float, float]:
            """Judged as models are ranked. The weight of least loss favours the large classes."""
            mixed = blend.mix(*scores)
            guesses = calibrate(mixed, self.dev_labels, self.splits.shares)(mixed).argmax(1)
            return macro_f1(self.dev_labels, guesses), -best_scale(mixed, self.dev_labels)[1]

        blend = max((Blend(*members, weight) for weight in BLEND_WEIGHTS), key=merit)
        chosen = {"neural": neural.candidate.name, "neural_weight": blend.neural_weight}
        return blend, blend.mix(*scores), {"chosen": chosen, "members": [neural.candidate.name, "linear"]}

    def _fit(self, candidate: Candidate, seed: int) -> Fitted:
        match candidate.model:
            case "majority":
                model = Majority(self.script, self.splits.classes, self.splits.shares.tolist())
                return model, model.scores(self.splits.texts("dev")), {"chosen": {}}
            case "linear":
                return self._linear()
            case "blend":
                return self._blend(seed)
        return self._neural(candidate, seed)

    def _train(self, candidate: Candidate, seed: int, folder: Path) -> dict[str, Any]:
        splits = self.splits
        model, dev_scores, facts = self._fit(candidate, seed)
        scores = {"dev": dev_scores}
        if splits.scored == "test":
            scores["test"] = model.scores(splits.texts("test"))
        if candidate.model != "majority":
            model.calibration = calibrate(scores["dev"], self.dev_labels, splits.shares)
            facts["chosen"]["class_balance"] = model.calibration.balance
        metrics: dict[str, Any] = {}
        for split in sorted(scores):
            gold = np.array([example.label for example in splits.examples[split]])
            guesses = np.array(splits.classes)[model.calibration(scores[split]).argmax(1)]
            metrics[split] = classification_scores(gold.tolist(), guesses.tolist())
            if split == "test" and self.unseen.any():
                metrics["unseen"] = classification_scores(
                    gold[self.unseen].tolist(), guesses[self.unseen].tolist()
                )
        metrics["dev"]["loss"] = best_scale(scores["dev"], self.dev_labels)[1]
        model.save(folder / "model")
        np.save(folder / "dev.npy", scores["dev"])
        rows = np.exp(model.calibration(scores[splits.scored])).tolist()
        write_predictions(
            (
                {
                    "text": example.text,
                    "label": splits.classes[row.index(max(row))],
                    "probability": round(max(row), 6),
                    "gold": example.label,
                    "line": example.line,
                }
                for example, row in zip(splits.examples[splits.scored], rows, strict=True)
            ),
            folder,
        )
        return {**metrics, **facts}
