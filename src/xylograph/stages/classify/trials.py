"""Trains each candidate with each seed. A finished trial stays on disk, so an interrupted run goes on."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Any

import numpy as np

from xylograph.core.corpus import Corpus
from xylograph.core.progress import log
from xylograph.core.script import Script
from xylograph.core.textfile import read_json, write_json
from xylograph.models.calibration import best_scale, calibrate, macro_f1
from xylograph.models.classifier import Blend, Classifier, Majority
from xylograph.models.linear import Linear
from xylograph.models.loading import load_classifier
from xylograph.models.vocabulary import count_units, unit_tokenizer
from xylograph.report.scores import classification_scores
from xylograph.stages.classify.candidates import BASELINES, Candidate
from xylograph.stages.classify.config import ClassifyConfig
from xylograph.stages.classify.splits import Splits

if TYPE_CHECKING:
    from xylograph.models.embedders import Start

BLEND_WEIGHTS = np.linspace(0, 1, 11).round(1).tolist()
Fitted = tuple[Classifier, dict[str, Any]]


@dataclass
class Trial:
    candidate: Candidate
    folder: Path
    metrics: dict[str, Any]

    def array(self, name: str) -> np.ndarray:
        return np.load(self.folder / "scores.npz")[name]


def mean_on_dev(trials: list[Trial]) -> tuple[float, float]:
    """What models are ranked by: macro-F1, and the loss to settle a tie."""
    return mean(t.metrics["dev"]["macro_f1"] for t in trials), -mean(t.metrics["dev"]["loss"] for t in trials)


class Trials:
    def __init__(
        self,
        config: ClassifyConfig,
        script: Script,
        splits: Splits,
        corpus: Corpus | None,
        unseen: np.ndarray,
        folder: Path,
    ) -> None:
        """`unseen` marks the scored items that neither training nor pretraining has."""
        self.config = config
        self.script = script
        self.splits = splits
        self.corpus = corpus
        self.unseen = unseen
        self.folder = folder
        self.dev_labels = splits.numbers("dev")
        self.starts: dict[str, Start] = {}
        self.done: dict[str, list[Trial]] = {}

    def start(self, embedding: str) -> "Start":
        if embedding not in self.starts:
            self.starts[embedding] = self._new_start(embedding)
        return self.starts[embedding]

    def _new_start(self, embedding: str) -> "Start":
        from xylograph.models import embedders, vectors

        config, script, texts = self.config, self.script, self.splits.texts("train")
        if embedding == "bert":
            return embedders.pretrained_start(config.encoder or "")
        if embedding == "random":
            return embedders.table_start(unit_tokenizer(count_units(texts, script), script))
        if config.vectors:
            return vectors.published_start(config.vectors, texts, script)
        return vectors.trained_start(lambda: chain(self.corpus.texts() if self.corpus else [], texts), script)

    def _linear(self) -> Fitted:
        model, splits = Linear(self.script, self.splits.classes), self.splits
        cost = model.fit(splits.texts("train"), splits.numbers("train"), splits.texts("dev"), self.dev_labels)
        return model, {"chosen": {"cost": cost}}

    def _neural(self, candidate: Candidate, seed: int) -> Fitted:
        from xylograph.stages.classify.tuning import default_rate, train_neural

        start, earlier = self.start(candidate.embedding), self.done[candidate.name]
        rates = (
            [earlier[0].metrics["chosen"]["rate"]] if earlier else self.config.rate or [default_rate(start)]
        )

        def fits() -> Iterator[tuple[float, Fitted]]:
            for rate in rates:
                model, curve = train_neural(
                    candidate, start, rate, seed, self.splits, self.script, self.config
                )
                best = min(curve, key=lambda point: point["dev_loss"])
                if len(rates) > 1:
                    log.info("%s: rate %g has dev loss %.3f", candidate.name, rate, best["dev_loss"])
                yield (
                    best["dev_loss"],
                    (model, {"chosen": {"rate": rate, "epoch": best["epoch"]}, "curve": curve}),
                )

        return min(fits(), key=lambda fit: fit[0])[1]

    def _blend(self, seed: int) -> Fitted:
        trials = max(
            (each for each in self.done.values() if each and each[0].candidate.embedding), key=mean_on_dev
        )
        neural, linear = trials[self.config.all_seeds.index(seed)], self.done["linear"][0]
        members = load_classifier(neural.folder / "model"), load_classifier(linear.folder / "model")
        scores = neural.array("dev"), linear.array("dev")

        def merit(blend: Blend) -> tuple[float, float]:
            """Judged as models are ranked. The weight of least loss favours the large classes."""
            mixed = blend.mix(*scores)
            guesses = calibrate(mixed, self.dev_labels, self.splits.shares)(mixed).argmax(1)
            return macro_f1(self.dev_labels, guesses), -best_scale(mixed, self.dev_labels)[1]

        blend = max((Blend(*members, weight) for weight in BLEND_WEIGHTS), key=merit)
        return blend, {"chosen": {"neural": neural.candidate.name, "neural_weight": blend.neural_weight}}

    def _fit(self, candidate: Candidate, seed: int) -> Fitted:
        match candidate.model:
            case "majority":
                return Majority(self.script, self.splits.classes, self.splits.shares.tolist()), {"chosen": {}}
            case "linear":
                return self._linear()
            case "blend":
                return self._blend(seed)
        return self._neural(candidate, seed)

    def _train(self, candidate: Candidate, seed: int, folder: Path) -> None:
        began, splits = time.monotonic(), self.splits
        model, facts = self._fit(candidate, seed)
        scores = {split: model.scores(splits.texts(split)) for split in {"dev", splits.scored}}
        if candidate.model != "majority":
            model.calibration = calibrate(scores["dev"], self.dev_labels, splits.shares)
            facts["chosen"]["class_balance"] = model.calibration.balance
        metrics: dict[str, Any] = {"model": candidate.name, "seed": seed}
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
        np.savez(
            folder / "scores.npz", dev=scores["dev"], scored=np.exp(model.calibration(scores[splits.scored]))
        )
        write_json(folder / "pending.json", {**metrics, **facts, "seconds": time.monotonic() - began})
        (folder / "pending.json").replace(folder / "metrics.json")

    def run(self, candidate: Candidate) -> None:
        trials = self.done[candidate.name] = []
        # The baselines draw nothing at random.
        for seed in self.config.all_seeds[: 1 if candidate.model in BASELINES else None]:
            folder = self.folder / candidate.name / f"seed-{seed}"
            if not (folder / "metrics.json").exists():
                self._train(candidate, seed, folder)
            trials.append(Trial(candidate, folder, read_json(folder / "metrics.json")))
            log.info(
                "%s, seed %d: dev macro-F1 %.1f",
                candidate.name,
                seed,
                100 * trials[-1].metrics["dev"]["macro_f1"],
            )
