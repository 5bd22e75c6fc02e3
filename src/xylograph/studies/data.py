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
    return (label if run.stage == "label" else classify).read_splits(run.config, run.script).examples


def fingerprint(run: Run) -> str:
    return (read_manifest(run.folder) or {})["fingerprint"]


def write_examples(examples: Iterable[Example], path: Path) -> None:
    def gold(each: Example) -> dict[str, object]:
        return {"label": each.label} if each.label else {"spans": [span[:3] for span in each.spans]}

    write_json_lines(path, ({"text": each.text, **gold(each)} for each in examples))
