"""Trains, tunes and scores one labeller."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from xylograph.comparison.candidates import Candidate
from xylograph.comparison.predictions import OTHER_PREDICTIONS, span_record, write_predictions
from xylograph.comparison.trials import Trial, Trials
from xylograph.core.artifact import Artifact
from xylograph.core.examples import Example, Span
from xylograph.core.progress import log
from xylograph.models.labelling.blend import Blend, best_weights, mixed
from xylograph.models.labelling.counting import Baseline, Hmm
from xylograph.models.labelling.crfsuite import Crf
from xylograph.models.labelling.hinted import Hinted
from xylograph.models.labelling.labeller import Labeller, Row, Scores
from xylograph.models.loading import load_labeller
from xylograph.models.presets import LABELLERS
from xylograph.models.starts import Starts
from xylograph.report.span_scores import Scorer
from xylograph.stages.label.material import Material
from xylograph.stages.label.splits import Splits

# The model, its scores of dev, what was chosen, and a way to have it learn dev too.
Fitted = tuple[Labeller, Scores, dict[str, Any], Callable[[], Labeller]]


class LabellerTrials(Trials):
    SCORES = ("f1", "precision", "recall", "boundary_f1", "character_f1")
    SCORE_NAME = "F1"
    UNSEEDED = ("baseline", "hmm", "crf")

    def __init__(
        self, starts: Starts, artifact: Artifact, splits: Splits, material: Material, unseen: np.ndarray
    ) -> None:
        """`unseen` marks the scored items that neither training nor pretraining has."""
        super().__init__(material.config, starts, artifact)
        self.splits, self.material, self.unseen = splits, material, unseen
        self.scored = splits.examples.get("test") or material.dev_examples

    def _counting(self, candidate: Candidate) -> Fitted:
        material, clusters = self.material, self.starts.clusters(candidate.embedding)
        hinted = material.with_hints(self.splits) if candidate.model == "crf" else None
        tags, train, borrowed = hinted or (material.tags, material.train, material.borrowed)

        def fitted(rows: list[Row]) -> Labeller:
            log.info("training %s on %d examples", candidate.name, len(rows))
            parts = material.cutter, tags
            kind = Crf if candidate.model == "crf" else Hmm
            model = Baseline(*parts) if candidate.model == "baseline" else kind(*parts, clusters)
            model.fit(rows)
            return Hinted(material.tags, model) if hinted else model

        model = fitted(train)
        return model, material.dev_scores(model), {}, lambda: fitted(train + borrowed)

    def _neural(self, candidate: Candidate, seed: int) -> Fitted:
        from xylograph.stages.label.tuning import Training, usual_rate

        start, material = self.start(candidate), self.material
        training, facts = self.at_best_rate(
            candidate, usual_rate(start), lambda rate: Training(candidate, start, rate, seed, material).fit()
        )

        def with_dev() -> Labeller:
            training.absorb(material.borrowed)
            return training.model

        return training.model, training.dev_scores, facts, with_dev

    def _saved_scores(self, trial: Trial) -> Scores:
        with np.load(trial.folder / "dev.npz") as saved:
            cuts = np.cumsum([len(tags) for tags in self.material.dev_tags])[:-1]
            return Scores(np.split(saved["emissions"], cuts), saved["transitions"])

    def _blend(self, seed: int) -> Fitted:
        """The best CRF, and the best network over each encoder or kind of vectors."""
        families: dict[tuple[str, bool], list[Trial]] = {}
        for trials in sorted(filter(None, self.done.values()), key=self.merit):
            candidate = trials[0].candidate
            if candidate.model == "crf" or candidate.model in LABELLERS:
                families[candidate.encoder, candidate.model == "crf"] = trials
        members = [trials[min(self.seeds.index(seed), len(trials) - 1)] for trials in families.values()]
        scores = list(map(self._saved_scores, members))
        weights = best_weights(scores, self.material.dev_tags, self.material.tags)
        blend = Blend([load_labeller(trial.folder / "model") for trial in members], weights)
        chosen = {trial.candidate.name: weight for trial, weight in zip(members, weights, strict=True)}
        facts = {"chosen": {"weights": chosen}, "members": list(chosen)}
        return blend, mixed(scores, weights), facts, lambda: blend

    def _scored(self, examples: list[Example], spans: list[list[Span]]) -> dict[str, Any]:
        return Scorer(examples, self.material.tags.task, self.material.script).scores(spans)

    def _records(self, examples: list[Example], spans: Iterable[Iterable[Span]]) -> list[dict[str, Any]]:
        return [span_record(*pair, self.material.tags.task) for pair in zip(examples, spans, strict=True)]

    def _tests(self, folder: Path) -> tuple[dict[str, Any], list[list[Span]]]:
        """What is scored is what was saved."""
        model = load_labeller(folder / "model")

        def labelled(examples: list[Example]) -> list[list[Span]]:
            return list(map(list, model.label([example.text for example in examples])))

        metrics: dict[str, Any] = {}
        spans = labelled(test := self.splits.examples.get("test", []))
        if test:
            metrics["test"] = self._scored(test, spans)
            if len(unseen := np.flatnonzero(self.unseen)):
                metrics["unseen"] = self._scored([test[n] for n in unseen], [spans[n] for n in unseen])
        if others := self.splits.other_tests:
            found = {name: (each, labelled(each)) for name, each in others.items()}
            metrics["other_tests"] = {name: self._scored(*pair) for name, pair in found.items()}
            records = (
                {**each, "test": name} for name, pair in found.items() for each in self._records(*pair)
            )
            write_predictions(records, folder, OTHER_PREDICTIONS)
        return metrics, spans

    def _train(self, candidate: Candidate, seed: int, folder: Path) -> dict[str, Any]:
        material = self.material
        if candidate.model == "blend":
            fitted = self._blend(seed)
        else:
            fitted = (
                self._neural(candidate, seed) if candidate.model in LABELLERS else self._counting(candidate)
            )
        model, scores, facts, with_dev = fitted
        dev, tuning = material.tune(model, scores, eager=candidate.model != "baseline"), model.tuning
        dev_spans = model.decode([row.cells for row in material.dev], scores, probabilities=True)
        if material.borrowed:
            model = with_dev()
            model.tuning = tuning
        model.save(folder / "model")
        np.savez(
            folder / "dev.npz", emissions=np.concatenate(scores.emissions), transitions=scores.transitions
        )
        tests, test_spans = self._tests(folder)
        write_predictions(self._records(self.scored, test_spans or dev_spans), folder)
        return {"dev": dev, **tests, **facts, "chosen": {**facts.get("chosen", {}), **asdict(tuning)}}
