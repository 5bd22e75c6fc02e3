"""The comparison that `classify` and `label` print."""

from typing import Any

from xylograph.report.tables import score_table


def show_comparison(metrics: dict[str, Any], score: str, title: str) -> None:
    header, *rows = score_table(metrics, score, title)
    table = [[*header, ""], *([*row, "best on dev" if row[0] == metrics["model"] else ""] for row in rows)]
    widths = [max(map(len, column)) + 3 for column in zip(*table, strict=True)]
    for cells in table:
        print("".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip())
