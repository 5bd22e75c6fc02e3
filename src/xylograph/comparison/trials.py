"""Trains each candidate with each seed. A finished trial stays on disk, so an interrupted run goes on."""

import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import mean, stdev
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from xylograph.comparison.candidates import Candidate
from xylograph.comparison.predictions import read_predictions, tally
from xylograph.comparison.settings import ComparisonSettings
from xylograph.core.artifact import Artifact
from xylograph.core.errors import UserError
from xylograph.core.places import encoder_place
from xylograph.core.progress import log
from xylograph.core.textfile import read_json, write_json
from xylograph.models.starts import Starts
from xylograph.report.bootstrap import Tally, interval, paired_bootstrap
from xylograph.report.charts import line_chart
from xylograph.report.pages import write_page
from xylograph.report.tables import lead_table, score_table

if TYPE_CHECKING:
    from xylograph.models.embedders import Start

M = TypeVar("M")
Curve = list[dict[str, float]]


@dataclass
class Trial:
    candidate: Candidate
    folder: Path
    metrics: dict[str, Any]

    def predictions(self) -> list[dict[str, Any]]:
        return read_predictions(self.folder)


def _keep(trial: Trial, metrics: dict[str, Any], folder: Path) -> None:
    shutil.copytree(trial.folder / "model", folder / "model", dirs_exist_ok=True)
    for predictions in trial.folder.glob("*.jsonl"):
        shutil.copy(predictions, folder)
    write_json(folder / "metrics.json", metrics)


class Trials:
    SCORES: ClassVar[tuple[str, ...]]
    """What the table compares. The first ranks the models."""
    SCORE_NAME: ClassVar[str]
    UNSEEDED: ClassVar[tuple[str, ...]]
    """The models that draw nothing at random."""

    def __init__(self, config: ComparisonSettings, starts: Starts, artifact: Artifact) -> None:
        self.seeds, self.rates = config.all_seeds, config.rates
        self.starts, self.artifact = starts, artifact
        self.done: dict[str, list[Trial]] = defaultdict(list)

    def _train(self, candidate: Candidate, seed: int, folder: Path) -> dict[str, Any]:
        """Save the model in folder/model, and return its metrics."""
        raise NotImplementedError

    def merit(self, trials: Sequence[Trial]) -> tuple[float, float]:
        """What models are ranked by: their score on dev, and the loss to settle a tie."""
        dev = [trial.metrics["dev"] for trial in trials]
        return mean(each[self.SCORES[0]] for each in dev), -mean(each["loss"] for each in dev)

    def start(self, candidate: Candidate) -> "Start":
        return self.starts(candidate.embedding, candidate.encoder and encoder_place(candidate.encoder))

    def at_best_rate(
        self, candidate: Candidate, usual: float, train: Callable[[float], tuple[M, Curve, int]]
    ) -> tuple[M, dict[str, Any]]:
        """`train` gives a model, its curve and its epoch. Later seeds take the rate that the first chose."""
        earlier = self.done[candidate.name]
        rates = [earlier[0].metrics["chosen"]["rate"]] if earlier else self.rates(usual)

        dev_scores: dict[float, float] = {}

        def fits() -> Iterator[tuple[float, M, dict[str, Any]]]:
            for rate in rates:
                model, curve, epoch = train(rate)
                point = curve[epoch - 1]
                dev_scores[rate] = point["dev_score"]
                if len(rates) > 1:
                    log.info(
                        "%s: rate %g has dev loss %.3f and %s %.1f",
                        *(candidate.name, rate, point["dev_loss"], self.SCORE_NAME, 100 * point["dev_score"]),
                    )
                yield point["merit"], model, {"chosen": {"rate": rate, "epoch": epoch}, "curve": curve}

        _, model, facts = max(fits(), key=lambda fit: fit[0])
        return model, {
            **facts,
            "search": [{"rate": rate, "dev_score": at} for rate, at in dev_scores.items()],
        }

    def _run(self, candidate: Candidate) -> None:
        for seed in self.seeds[: 1 if candidate.model in self.UNSEEDED else None]:
            folder = self.artifact.scratch / candidate.name / f"seed-{seed}"
            if not (folder / "metrics.json").exists():
                began = time.monotonic()
                metrics = {"model": candidate.name, "seed": seed, **self._train(candidate, seed, folder)}
                write_json(folder / "metrics.json", {**metrics, "seconds": time.monotonic() - began})
            trial = Trial(candidate, folder, read_json(folder / "metrics.json"))
            self.done[candidate.name].append(trial)
            log.info(
                "%s, seed %d: dev %s %.1f",
                candidate.name,
                seed,
                self.SCORE_NAME,
                100 * self.merit([trial])[0],
            )

    def _row(self, trials: list[Trial]) -> dict[str, Any]:
        runs = [trial.metrics for trial in trials]

        def spreads(scores: list[dict[str, Any]]) -> dict[str, Any]:
            columns = {name: [each[name] for each in scores] for name in self.SCORES if name in scores[0]}
            return {
                name: {"mean": mean(values), "sd": stdev(values) if len(values) > 1 else None}
                for name, values in columns.items()
            }

        row = {"model": runs[0]["model"], "seeds": len(runs), "seconds": mean(run["seconds"] for run in runs)}
        row |= {
            split: spreads([run[split] for run in runs])
            for split in ("dev", "test", "unseen")
            if split in runs[0]
        }
        if others := runs[0].get("other_tests"):
            row["other_tests"] = {
                name: spreads([run["other_tests"][name] for run in runs]) for name in others
            }
        return row

    def _bootstrap(self, best: Trial, tallies: dict[str, list[Tally]]) -> list[dict[str, Any]]:
        """The best model against every other, and each network over one encoder against it over another."""
        ranked = [trials[0].candidate for trials in sorted(self.done.values(), key=self.merit, reverse=True)]
        pairs = [(best.candidate, other) for other in ranked if other != best.candidate]
        pairs += [
            (first, second)
            for first, second in combinations(ranked, 2)
            if first.model == second.model and first.encoder and second.encoder
            if best.candidate not in (first, second)
        ]
        return paired_bootstrap(tallies, [(first.name, second.name) for first, second in pairs])

    def compare(
        self, candidates: Sequence[Candidate], notes: list[str], **facts: Any
    ) -> tuple[Trial, dict[str, Any]]:
        """Put the best trial and the run's metrics in the draft, and return them."""
        # What the user named is opened first, so that a mistake in it costs no training.
        profile = self.starts.script.profile
        for candidate in candidates:
            if candidate.embedding == "radical" and not profile.radicals:
                raise UserError(f"The profile of {profile.name} has no radicals. Give --embedding word2vec.")
            if candidate.encoder or (candidate.embedding == "fasttext" and self.starts.vectors):
                self.start(candidate)
        notes = [*notes, *self.starts.notes]
        for note in notes:
            log.warning("%s", note)
        for candidate in candidates:
            self._run(candidate)
        eligible = [self.done[candidate.name] for candidate in candidates if candidate.eligible]
        best = max(max(eligible, key=self.merit), key=lambda trial: self.merit([trial]))
        kept, draft = [trial for group in eligible for trial in group], self.artifact.draft
        for trial in kept if len(kept) > 1 else []:
            _keep(trial, trial.metrics, draft / trial.folder.relative_to(self.artifact.scratch))
        tallies = {
            name: [tally(trial.predictions(), self.starts.script) for trial in trials]
            for name, trials in self.done.items()
        }
        metrics = {
            **best.metrics,
            **facts,
            "notes": notes,
            "comparison": list(map(self._row, self.done.values())),
            "bootstrap": self._bootstrap(best, tallies),
            "interval": interval([tallies[best.candidate.name][self.done[best.candidate.name].index(best)]]),
        }
        _keep(best, metrics, draft)
        tables = [score_table(metrics, self.SCORES[0], self.SCORE_NAME), lead_table(metrics)]
        for name in ("table.md", "table.tex"):
            write_page(name, draft / name, tables=[table for table in tables if table[1:]])
        return best, metrics

    def encoders_in(self, trial: Trial) -> list[str]:
        """Those that the model, or a member of a blend, was tuned from."""
        names = [trial.candidate.name, *trial.metrics.get("members", [])]
        return list(filter(None, (self.done[name][0].candidate.encoder for name in names)))

    def charts(self) -> dict[str, str]:
        """The learning curves of each network's first seed."""
        curves = {
            name: group[0].metrics["curve"]
            for name, group in self.done.items()
            if "curve" in group[0].metrics
        }
        titles = {
            "train_loss": "training loss",
            "dev_loss": "dev loss",
            "dev_score": f"dev {self.SCORE_NAME}",
        }
        return {
            title: line_chart(
                {name: [(at["epoch"], at[key]) for at in curve] for name, curve in curves.items()},
                "epoch",
                title,
            )
            for key, title in titles.items()
            if curves
        }
