"""The comparison of a run's trials, and its report."""

from collections import Counter
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from xylograph.core.profile import Profile
from xylograph.report.charts import line_chart
from xylograph.report.pages import write_page
from xylograph.stages.classify.splits import Splits
from xylograph.stages.classify.trials import Trial

MISTAKES = 20
MATRIX_CLASSES = 40
CURVES = {"train_loss": "training loss", "dev_loss": "dev loss", "dev_score": "dev macro-F1"}


def comparison_row(trials: list[Trial]) -> dict[str, Any]:
    runs = [trial.metrics for trial in trials]
    row: dict[str, Any] = {
        "model": runs[0]["model"],
        "seeds": len(runs),
        "seconds": mean(run["seconds"] for run in runs),
    }
    for split in ("dev", "test", "unseen"):
        if split in runs[0]:
            scores = {
                name: [run[split][name] for run in runs] for name in ("macro_f1", "accuracy", "weighted_f1")
            }
            row[split] = {
                name: {"mean": mean(values), "sd": stdev(values) if len(values) > 1 else None}
                for name, values in scores.items()
            }
    return row


def write_report(
    path: Path, profile: Profile, splits: Splits, best: Trial, shown: list[Trial], metrics: dict[str, Any]
) -> None:
    """`shown` are the trials whose learning curves are drawn."""
    examples, probabilities = splits.examples[splits.scored], best.array("scored")
    guesses = [splits.classes[number] for number in probabilities.argmax(1)]
    mistakes = [
        {
            "text": example.text,
            "line": example.line,
            "gold": example.label,
            "label": guess,
            "probability": sureness,
        }
        for example, guess, sureness in zip(examples, guesses, probabilities.max(1), strict=True)
        if guess != example.label
    ]
    per_class = metrics[splits.scored]["per_class"]
    curves = {trial.candidate.name: trial.metrics["curve"] for trial in shown if "curve" in trial.metrics}
    charts = {
        title: line_chart(
            {name: [(at["epoch"], at[key]) for at in curve] for name, curve in curves.items()}, "epoch", title
        )
        for key, title in CURVES.items()
        if curves
    }
    write_page(
        "classify.html",
        path,
        profile=profile,
        split=splits.scored,
        metrics=metrics,
        classes=sorted(sorted(per_class, key=lambda label: -per_class[label]["support"])[:MATRIX_CLASSES]),
        confusion=Counter(zip((example.label for example in examples), guesses, strict=True)),
        charts=charts,
        mistakes=sorted(mistakes, key=lambda mistake: -mistake["probability"])[:MISTAKES],
    )
