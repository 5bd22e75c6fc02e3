"""The report of a labelling run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from xylograph.comparison.predictions import spans_in
from xylograph.comparison.trials import Trial
from xylograph.core.examples import Example, Span
from xylograph.core.spans.tasks import CLAUSE_TASKS
from xylograph.report.pages import write_page
from xylograph.report.scores import matrix_classes
from xylograph.report.span_scores import Scorer
from xylograph.stages.label.material import Material
from xylograph.stages.label.splits import Splits

MISTAKES = 40
CONTEXT = 15
NOTHING = "(none)"


def _mistakes(
    example: Example, wrong: Sequence[Span], missed: Sequence[Span], clauses: bool
) -> Iterator[dict[str, Any]]:
    """Each stretch in which the spans differ, with the text around it."""
    if clauses:  # only the end of a clause is judged
        wrong, missed = ([span._replace(start=span.end - 1) for span in side] for side in (wrong, missed))
    stretches: list[list[tuple[Span, str]]] = []
    end = 0
    for span, side in sorted([*((s, "predicted") for s in wrong), *((s, "gold") for s in missed)]):
        if span.start >= end:
            stretches.append([])
        stretches[-1].append((span, side))
        end = max(end, span.end)
    for stretch in stretches:
        start, end, text = stretch[0][0].start, max(span.end for span, _ in stretch), example.text
        yield {
            "line": example.line,
            "before": text[max(start - CONTEXT, 0) : start],
            "text": text[start:end],
            "after": text[end : end + CONTEXT],
            "confidence": min(
                (span.confidence for span, side in stretch if side == "predicted"), default=None
            ),
            **{
                name: [
                    (text[span.start : span.end] * (not clauses), span.label)
                    for span, side in stretch
                    if side == name
                ]
                for name in ("gold", "predicted")
            },
        }


def write_report(
    path: Path,
    splits: Splits,
    material: Material,
    best: Trial,
    charts: dict[str, str],
    metrics: dict[str, Any],
) -> None:
    task = material.tags.task
    examples = splits.examples.get("test") or material.dev_examples
    scorer = Scorer(examples, task, material.script)
    confusion: Counter[tuple[str, str]] = Counter()
    mistakes: list[dict[str, Any]] = []
    for number, spans in enumerate(map(spans_in, best.predictions())):
        gold, guesses = scorer.gold[number], scorer.placed(number, spans)
        for place in {*gold, *guesses}:
            right, guess = (side[place].label if place in side else NOTHING for side in (gold, guesses))
            confusion[right, guess] += 1
        wrong, missed = (
            [span for place, span in one.items() if place not in other or other[place].label != span.label]
            for one, other in ((guesses, gold), (gold, guesses))
        )
        mistakes += _mistakes(examples[number], wrong, missed, task in CLAUSE_TASKS)
    sure = sorted((each for each in mistakes if each["predicted"]), key=lambda each: -each["confidence"])
    overlooked = [each for each in mistakes if not each["predicted"]]
    per_class = metrics[splits.scored]["per_class"]
    write_page(
        "label.html",
        path,
        profile=material.script.profile,
        split=splits.scored,
        metrics=metrics,
        classes=[
            *matrix_classes(per_class),
            NOTHING,
        ],
        confusion=confusion,
        charts=charts,
        mistakes=sure[:MISTAKES] + overlooked[:: len(overlooked) // (MISTAKES // 2) + 1],
    )
