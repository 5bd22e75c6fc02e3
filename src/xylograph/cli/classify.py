from pathlib import Path

import xylograph
from xylograph.cli.flags import flags_of, given
from xylograph.cli.table import show_comparison
from xylograph.report.tables import interval_sentence
from xylograph.stages.classify.config import ClassifyConfig


def classify(recipe: Path | None = None, /, *, flags: flags_of(ClassifyConfig) = None) -> None:  # type: ignore[valid-type]
    metrics = xylograph.classify(recipe, **given(flags))
    show_comparison(metrics, "macro_f1", "macro-F1")
    if sentence := interval_sentence(metrics, "macro_f1", "macro-F1"):
        print(sentence)
