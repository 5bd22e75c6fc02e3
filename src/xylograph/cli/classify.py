from pathlib import Path

import xylograph
from xylograph.cli.flags import flags_of, given
from xylograph.cli.table import show_comparison
from xylograph.stages.classify.config import ClassifyConfig


def classify(recipe: Path | None = None, /, *, flags: flags_of(ClassifyConfig) = None) -> None:  # type: ignore[valid-type]
    show_comparison(xylograph.classify(recipe, **given(flags)), "macro_f1", "macro-F1")
