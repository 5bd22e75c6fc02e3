from pathlib import Path

import xylograph
from xylograph.cli.flags import flags_of, given
from xylograph.stages.classify.config import ClassifyConfig


def classify(recipe: Path | None = None, /, *, flags: flags_of(ClassifyConfig) = None) -> None:  # type: ignore[valid-type]
    metrics = xylograph.classify(recipe, **given(flags))
    splits = [split for split in ("dev", "test", "unseen") if split in metrics]
    print(f"{'macro-F1':<24}" + "".join(f"{split:<13}" for split in splits).rstrip())
    for row in metrics["comparison"]:
        scores = [row[split]["macro_f1"] for split in splits]
        cells = [
            f"{100 * s['mean']:.1f}" + ("" if s["sd"] is None else f" ± {100 * s['sd']:.1f}") for s in scores
        ]
        best = "best on dev" if row["model"] == metrics["model"] else ""
        print((f"{row['model']:<24}" + "".join(f"{cell:<13}" for cell in cells) + best).rstrip())
