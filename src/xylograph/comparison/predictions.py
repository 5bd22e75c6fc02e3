"""A trial's predictions as they are stored, and the counts that its scores and intervals come from."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from xylograph.core.examples import Example, Span
from xylograph.core.script import Script
from xylograph.core.textfile import stream_lines, write_json_lines
from xylograph.report.bootstrap import Tally, class_tally
from xylograph.report.span_scores import Scorer

PREDICTIONS, OTHER_PREDICTIONS = "predictions.jsonl", "other-predictions.jsonl"
Record = dict[str, Any]


def write_predictions(records: Iterable[Record], folder: Path, name: str = PREDICTIONS) -> None:
    """For each scored item, what `predict` would print, and its `gold`."""
    write_json_lines(folder / name, records)


def read_predictions(folder: Path, other_test: str = "") -> list[Record]:
    lines = stream_lines(folder / (OTHER_PREDICTIONS if other_test else PREDICTIONS), "utf-8")
    return [record for record in map(json.loads, lines) if record.get("test", "") == other_test]


def span_record(example: Example, spans: Iterable[Span], task: str) -> Record:
    return {
        "text": example.text,
        "spans": [span._asdict() for span in spans],
        "task": task,
        "gold": [dict(zip(Span._fields[:3], span, strict=False)) for span in example.spans],
    }


def spans_in(record: Record, key: str = "spans") -> list[Span]:
    return [Span(**span) for span in record[key]]


def tally(records: Sequence[Record], script: Script, score: str = "f1") -> Tally:
    """`score` picks among a labeller's. A classifier's is macro-F1."""
    if "task" not in records[0]:
        return class_tally([each["gold"] for each in records], [each["label"] for each in records])
    gold = [Example(each["text"], "", spans=tuple(spans_in(each, "gold"))) for each in records]
    return Scorer(gold, records[0]["task"], script).tally(list(map(spans_in, records)), score)
