"""The comparison that `classify` and `label` print."""

from typing import Any


def _cell(score: dict[str, Any]) -> str:
    return f"{100 * score['mean']:.1f}" + ("" if score["sd"] is None else f" ± {100 * score['sd']:.1f}")


def show_comparison(metrics: dict[str, Any], score: str, title: str) -> None:
    splits = [split for split in ("dev", "test", "unseen") if split in metrics]
    others = list(metrics.get("other_tests", []))
    table = [[title, *splits, *others, ""]]
    for row in metrics["comparison"]:
        scores = [*(row[split] for split in splits), *(row["other_tests"][name] for name in others)]
        best = "best on dev" if row["model"] == metrics["model"] else ""
        table.append([row["model"], *(_cell(each[score]) for each in scores), best])
    widths = [max(map(len, column)) + 3 for column in zip(*table, strict=True)]
    for cells in table:
        print("".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip())
