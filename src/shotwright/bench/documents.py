"""The leaderboard as CSV and as Markdown."""

import csv
import io
import re
from typing import Any

Row = dict[str, Any]
CELL = ("score", "low", "high", "rank", "missing")


def as_csv(summary: Row) -> str:
    """A line for each group, column and method. The mark at the start tells Excel that it is UTF-8."""
    file = io.StringIO("\ufeff")
    file.seek(1)
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["group", "metric", "scored_by", "method", *CELL, "cases", "failed"])
    for group in summary["leaderboard"]:
        for column in group["columns"]:
            for row in group["methods"]:
                words = group["group"], column["metric"], column["scored_by"], row["method"]
                cell = column["methods"][row["method"]]
                writer.writerow([*map(_no_formula, words), *map(cell.get, CELL), column["cases"], row["failed"]])
    return file.getvalue()


def _no_formula(text: str) -> str:
    return f"'{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") else text


def as_markdown(summary: Row) -> str:
    lines = ["# Leaderboard", "", "Means, with 95% intervals. A failed case counts as the worst score."]
    for group in summary["leaderboard"]:
        rows, methods = group["methods"], [row["method"] for row in group["methods"]]
        lines += ["", f"## {group['group'].capitalize()}: {group['cases']} cases", ""]
        lines += markdown_table(
            ["", "Scored by", "Cases", *methods],
            *(
                [label, "", "", *(row[name] for row in rows)]
                for label, name in (("Rank", "rank"), ("Failed", "failed"))
            ),
            *(
                [heading(column), column["scored_by"], column["cases"], *(shown(column["methods"][m]) for m in methods)]
                for column in group["columns"]
            ),
        )
    columns = summary["leaderboard"][0]["columns"]
    if pairs := [
        [heading(c), c["scored_by"], d["method"], d["minus"], shown(d)] for c in columns for d in c["differences"]
    ]:
        lines += ["", "## Paired differences, over all cases", ""]
        lines += markdown_table(["", "Scored by", "Method", "Minus", "Difference"], *pairs)
    if correlations := summary["correlations"]:
        lines += ["", "## Against the ratings", ""]
        lines += markdown_table(["", "Scored by", "Spearman", "Videos"], *(row.values() for row in correlations))
    return "\n".join(lines) + "\n"


def heading(column: Row) -> str:
    return column["metric"] + " ↓" * column["lower_is_better"]


def shown(cell: Row) -> str:
    if cell["score"] is None:
        return "none"
    interval = "" if cell["low"] is None else f" ({cell['low']:.3f} to {cell['high']:.3f})"
    return f"{cell['score']:.3f}{interval}" + (f", {cell['missing']} missing" if cell.get("missing") else "")


def markdown_table(header: list[str], *rows: Any) -> list[str]:
    first, *others = ("| " + " | ".join(map(escaped, row)) + " |" for row in (header, *rows))
    return [first, "|---" * len(header) + "|", *others]


def escaped(cell: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(("none" if cell is None else str(cell)).split()))
