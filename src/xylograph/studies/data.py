"""The examples of a finished run, for a step that takes the same data."""

from collections.abc import Iterable
from pathlib import Path

from xylograph.core.artifact import read_manifest
from xylograph.core.examples import Example
from xylograph.core.textfile import write_json_lines
from xylograph.stages.classify import splits as classify
from xylograph.stages.label import splits as label
from xylograph.studies.runs import Run


def examples_of(run: Run) -> dict[str, list[Example]]:
    """No dev example is in train, even where the run cross-validates."""
    if run.stage == "label":
        examples = label.read_splits(run.config, run.script).examples
    else:
        config = run.config.model_copy(update={} if run.config.dev else {"folds": 1})
        examples = classify.read_splits(config, run.script).examples
    if "test" not in examples:
        raise run.no_test()
    return examples


def fingerprint(folder: Path) -> str:
    """Of the finished run that the path is, or lies in."""
    manifests = filter(None, map(read_manifest, [folder, *folder.parents]))
    return next((manifest["fingerprint"] for manifest in manifests), "")


def write_examples(examples: Iterable[Example], path: Path) -> None:
    def gold(each: Example) -> dict[str, object]:
        return {"label": each.label} if each.label else {"spans": [span[:3] for span in each.spans]}

    write_json_lines(path, ({"text": each.text, **gold(each)} for each in examples))
