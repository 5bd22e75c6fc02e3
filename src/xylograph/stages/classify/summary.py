"""The report of a classification run."""

from collections import Counter
from pathlib import Path
from typing import Any

from xylograph.comparison.trials import Trial
from xylograph.core.profile import Profile
from xylograph.report.pages import write_page
from xylograph.report.scores import matrix_classes
from xylograph.stages.classify.splits import Splits

MISTAKES = 20


def write_report(
    path: Path, profile: Profile, splits: Splits, best: Trial, charts: dict[str, str], metrics: dict[str, Any]
) -> None:
    records = best.predictions()
    mistakes = [record for record in records if record["label"] != record["gold"]]
    per_class = metrics[splits.scored]["per_class"]
    write_page(
        "classify.html",
        path,
        profile=profile,
        split=splits.scored,
        metrics=metrics,
        classes=matrix_classes(per_class),
        confusion=Counter((record["gold"], record["label"]) for record in records),
        charts=charts,
        mistakes=sorted(mistakes, key=lambda mistake: -mistake["probability"])[:MISTAKES],
    )
