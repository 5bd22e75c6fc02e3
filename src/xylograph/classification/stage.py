"""The `classify` stage: how each classifier is trained, calibrated and scored."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import mean
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from xylograph.classification.calibration import Calibration, best_scale, calibrate
from xylograph.classification.classifier import Classifier, ClassifierBlend, Majority
from xylograph.classification.config import PRESETS, ClassifyConfig
from xylograph.classification.metrics import (
    class_tally,
    classification_scores,
    label_tally,
    multi_label_scores,
)
from xylograph.classification.splits import SMALL_SET, ClassSplits, Fold, read_splits
from xylograph.data.examples import Example
from xylograph.experiment.blend import likeliest_weights, weighted
from xylograph.experiment.candidates import Candidate, networks
from xylograph.experiment.predictions import Record
from xylograph.experiment.run import run_task
from xylograph.experiment.task import Curve, DevScores, Fit, Task
from xylograph.nn.embeddings import EmbeddingSources
from xylograph.report.bootstrap import Tally
from xylograph.report.tables import matrix_classes
from xylograph.text.script import Script

if TYPE_CHECKING:
    from xylograph.nn.backbones import EmbeddingSource

BASELINES = ("majority", "linear")
# Frozen, LaBSE has 0.9 to 1.2 of linear's score in languages that it knows, and 0.5 in Shan.
HOPELESS = 0.7
MISTAKES = 20


def _records(examples: Sequence[Example], predictions: Sequence[dict[str, Any]]) -> list[Record]:
    return [
        {"text": each.text}
        | {key: value for key, value in own.items() if key != "probabilities"}
        | {"gold": each.labels if "labels" in own else each.label, "line": each.line}
        for each, own in zip(examples, predictions, strict=True)
    ]


def _sides(records: Sequence[Record]) -> tuple[list[Any], list[Any]]:
    """The gold and the predictions."""
    return [each["gold"] for each in records], [each.get("labels", each["label"]) for each in records]


class Classification(Task):
    KIND, MODEL, BLEND = "classification run", Classifier, ClassifierBlend
    SCORES, SCORE_NAME = ("macro_f1", "accuracy", "weighted_f1"), "macro-F1"
    UNSEEDED, STRONG_BASELINE = BASELINES, "linear"
    FROZEN, PER_TOKEN = ("bert-frozen",), False
    PRINTED: ClassVar = {
        "accuracy": "Accuracy",
        "macro_precision": "Macro precision",
        "macro_recall": "Macro recall",
        "macro_f1": "Macro-F1",
        "weighted_f1": "Weighted F1",
    }
    config: ClassifyConfig
    splits: ClassSplits
    read_splits = staticmethod(read_splits)

    def __init__(self, config: ClassifyConfig, splits: ClassSplits, sources: EmbeddingSources) -> None:
        super().__init__(config, splits, sources)
        self._encoders: dict[str, EmbeddingSource] = {}

    def lineup(self) -> list[Candidate]:
        config, splits = self.config, self.splits
        candidates = self.candidates(config, self.script, small=len(splits.learnt) <= SMALL_SET)
        if config.model or not splits.folds or all(each.model != "bert-frozen" for each in candidates):
            return candidates
        from xylograph.classification.training import is_wide

        tuned = [each for each in candidates if each.model == "bert"]
        if dear := [each for each in tuned if is_wide(self.sources(each.embedding, each.encoder).spec)]:
            splits.notes.append(
                "The encoder is large, so it stays frozen under cross-validation. To fine-tune it, "
                f"give --dev or --folds 1, or for {len(splits.rounds) + 1} trainings give --model bert blend."
            )
        return [each for each in candidates if each not in dear]

    def reason_to_skip(self, candidate: Candidate, scores: Mapping[Candidate, float]) -> str:
        frozen = scores.get(candidate._replace(model="bert-frozen"))
        if self.config.model or candidate.model != "bert" or frozen is None:
            return ""
        from xylograph.classification.training import is_wide

        if frozen >= HOPELESS * scores[Candidate("linear")] or not is_wide(self._source(candidate).spec):
            return ""
        return (
            f"Frozen, {candidate.encoder} is far behind linear on dev. It does not seem to know this "
            "language, and is not fine-tuned. To try it all the same, give --model bert blend."
        )

    @staticmethod
    def candidates(config: ClassifyConfig, script: Script, small: bool = False) -> list[Candidate]:
        asked: list[str] = list(config.model)
        tuned = ["bert-frozen", "bert"] if small else ["bert"]
        short_list = tuned if config.encoder and not config.embedding else ["textcnn"]
        named = [model for model in asked if model in PRESETS]
        blends = not asked or "blend" in asked
        usual = "bert" if config.encoder else "fasttext" if config.corpus or config.vectors else "random"
        return [
            *(Candidate(model, eligible=not asked or model in asked) for model in BASELINES),
            *networks(named or (short_list if blends else []), usual, config, bool(named) or not asked),
            *([Candidate("blend")] if blends else []),
        ]

    def _source(self, candidate: Candidate) -> "EmbeddingSource":
        source, encoder = self.sources(candidate.embedding, candidate.encoder), candidate.encoder
        if encoder and self.script.profile.separators and encoder not in self._encoders:
            from xylograph.classification.frozen import without_idle_separators

            self._encoders[encoder] = without_idle_separators(source, self.splits, self.script)
        return self._encoders.get(encoder, source)

    def _majority(self) -> Fit:
        shares = self.splits.shares
        model = Majority(self.script, self.splits.labels, shares.tolist())
        if self.config.multi_label:
            thresholds = [float(label != shares.argmax()) for label in range(len(shares))]
            model.calibration = Calibration(1.0, 0.0, [0.0] * len(shares), thresholds)
        return Fit(model, [model.scores(self.splits.texts("dev"))], {"chosen": {}})

    def _frozen(self, candidate: Candidate) -> Fit:
        from xylograph.classification.frozen import fit_frozen

        model, scores, chosen = fit_frozen(self._source(candidate), self.splits, self.script)
        return Fit(model, [scores], {"chosen": chosen})

    def _linear(self) -> Fit:
        from xylograph.classification.linear import fit_linear

        model, scores, cost = fit_linear(self.splits, self.script)
        return Fit(model, [scores], {"chosen": {"cost": cost}})

    def _neural(self, candidate: Candidate, seed: int, learning_rate: float | None) -> Fit:
        from xylograph.classification.training import ClassifierTraining, usual_learning_rate

        source, splits = self._source(candidate), self.splits

        def started(rate: float, part: Fold) -> ClassifierTraining:
            return ClassifierTraining(candidate, source, rate, seed, part, self)

        def evaluated(rate: float) -> tuple[tuple[ClassifierTraining, np.ndarray], Curve, int]:
            scores, curves = [], []
            for part in splits.rounds:
                curve, epoch = (training := started(rate, part)).fit()
                scores.append(training.dev_scores)
                curves.append(curve)
            means = [
                {key: mean(point[key] for point in points) for key in points[0]}
                for points in zip(*curves, strict=False)
            ]
            return (training, splits.in_dev_order(scores)), means, min(epoch, len(means))

        rates = [learning_rate] if learning_rate else self.config.rates(usual_learning_rate(source))
        (training, scores), facts = self.at_best_learning_rate(candidate.name, rates, evaluated)
        if splits.folds:
            (training := started(facts["chosen"]["rate"], splits.whole)).fit()
        return Fit(training.model, [scores], facts, training.absorb_dev)

    def fit(self, candidate: Candidate, seed: int, learning_rate: float | None) -> Fit:
        if candidate.model == "majority":
            return self._majority()
        if candidate.model in self.FROZEN:
            return self._frozen(candidate)
        return self._linear() if candidate.model == "linear" else self._neural(candidate, seed, learning_rate)

    def likeliest_weights(self, members: Sequence[Classifier], scores: Sequence[DevScores]) -> list[float]:
        arrays, gold = [each[0] for each in scores], self.splits.dev_labels
        return likeliest_weights(lambda weights: members[0].loss(weighted(arrays, weights), gold), arrays)

    def tune(self, fit: Fit) -> dict[str, Any]:
        [scores], gold = fit.scores, self.splits.dev_labels
        if not isinstance(fit.model, Majority):
            fit.model.calibration = calibrate(scores, gold, self.splits.shares)
            if thresholds := fit.model.calibration.thresholds:
                fit.facts["chosen"]["thresholds"] = dict(zip(fit.model.classes, thresholds, strict=True))
            else:
                fit.facts["chosen"]["class_balance"] = fit.model.calibration.balance
        return {**self.metrics(self.dev_records(fit)), "loss": best_scale(scores, gold)[1]}

    def dev_records(self, fit: Fit) -> list[Record]:
        return _records(self.splits.examples["dev"], fit.model.decode(fit.scores[0]))

    def records(self, model: Classifier, examples: Sequence[Example]) -> list[Record]:
        return _records(examples, model.predict([example.text for example in examples]))

    def metrics(self, records: Sequence[Record]) -> dict[str, Any]:
        return (multi_label_scores if self.config.multi_label else classification_scores)(*_sides(records))

    @staticmethod
    def tally(records: Sequence[Record], script: Script, score: str = "f1") -> Tally:
        return (label_tally if "labels" in records[0] else class_tally)(*_sides(records))

    def facts(self) -> dict[str, Any]:
        sizes = {split: len(examples) for split, examples in self.splits.examples.items()}
        if self.splits.folds:
            del sizes["dev"]  # they are training rows
        return {"sizes": sizes, "folds": len(self.splits.rounds)}

    def report(self, records: Sequence[Record], metrics: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        pairs = list(zip(*_sides(records), strict=True))
        mistakes = [record for record, (gold, guess) in zip(records, pairs, strict=True) if gold != guess]
        several = self.config.multi_label
        return "classify.html", {
            "classes": matrix_classes(metrics[self.splits.scored]["per_class"]),
            "confusion": Counter(() if several else pairs),
            "multi_label": several,
            "mistakes": sorted(mistakes, key=lambda mistake: -(mistake["probability"] or 0))[:MISTAKES],
        }


def run(config: ClassifyConfig) -> dict[str, Any]:
    return run_task(Classification, config)
