"""The report of a classification run."""

from collections import Counter
from pathlib import Path
from typing import Any

from xylograph.comparison.trials import Trial
from xylograph.core.profile import Profile
from xylograph.report.pages import write_page
from xylograph.stages.classify.splits import Splits
from xylograph.stages.classify.trials import saved_scores

MISTAKES = 20
MATRIX_CLASSES = 40


def write_report(
    path: Path, profile: Profile, splits: Splits, best: Trial, charts: dict[str, str], metrics: dict[str, Any]
) -> None:
    examples, probabilities = splits.examples[splits.scored], saved_scores(best, "scored")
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
