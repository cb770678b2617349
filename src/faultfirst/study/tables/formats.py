"""A table as CSV, Markdown, LaTeX or plain text. Names from a user's config stay text in each."""

import re
import textwrap
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from faultfirst.study.tables.layout import NO_DATA, Cell, Column, Layout
from faultfirst.study.tables.results import Results
from faultfirst.study.tables.scope import data_used, missing_sentences, runtimes
from faultfirst.study.tables.table import Table

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a line break, a bracket or a star would be read as its argument.
    "]": "{]}",
    "*": "{*}",
    "−": "$-$",
    "–": "--",
    "“": "``",
    "”": "''",
    "×": r"$\times$",
    "\n": " ",
}
_ROWS_A_COLUMN = 56
_LETTERS_A_HEADING_LINE = 8
_LETTERS_A_COLUMN = 72  # With the gaps. More would have to shrink below four fifths.


def as_columns(table: Table, results: Results) -> dict[str, list[Any]]:
    """For CSV: `x_paper` follows `x`, and the last columns carry what a caption would say."""
    columns: dict[str, list[Any]] = table.values.index.to_frame().to_dict("list")
    for name in table.values:
        columns[name] = [_rounded(value) for value in table.values[name]]
        if table.published is not None and name in table.published:
            columns[f"{name}_paper"] = [_rounded(value) for value in table.published[name]]
        if table.reasons is not None and name in table.reasons:
            columns[f"{name}_reason"] = list(table.reasons[name])
        if name in table.links:
            columns[f"{name}_table"] = list(table.links[name])
    context = {
        "scale": results.provenance["scale"],
        "data": data_used(results, table.subjects),
        "runtime": runtimes(table.subjects),
        "missing": " ".join(missing_sentences(results)),
    }
    if table.values.empty:
        return {"note": [NO_DATA], **{name: [text] for name, text in context.items()}}
    absent = {name: text for name, text in context.items() if name not in columns}
    return columns | {name: [text] * len(table.values) for name, text in absent.items()}


def as_markdown(layout: Layout, level: int = 1) -> str:
    parts = [f"{'#' * level} {_markdown(layout.title)}"]
    if layout.rows:
        parts.append(markdown_grid(layout))
    parts += [_markdown(" ".join(layout.notes)), _markdown(" ".join(layout.scope))]
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown_grid(layout: Layout) -> str:
    header, *body = _grid(layout, _markdown, "**{}**".format)
    rule = ["---" if column.format is None else "--:" for column in layout.columns]
    return _piped(header, rule, *body)


def markdown_rows(header: list[str], rows: list[list[str]], *, texts: int = 1) -> str:
    """Cells that are Markdown already. The columns after the first `texts` hold numbers."""
    return _piped(header, ["---"] * texts + ["--:"] * (len(header) - texts), *rows)


def as_latex(layout: Layout) -> str:
    """One float for a column of a paper, or several if it is long. Its notes become comments.

    One that is too wide to be read there spans the page.
    """
    title = _latex(re.sub(r"^Table \d+\. ", "", layout.title))
    remarks = ["Needs the packages booktabs and graphicx.", *layout.notes, *layout.scope]
    lines = [f"% {line}" for remark in remarks for line in textwrap.wrap(remark, 98)]
    _, *body = (" & ".join(cells) + r" \\" for cells in _grid(layout, _latex, _latex_bold))
    header = " & ".join(map(_latex_heading, layout.columns)) + r" \\"
    alignment = "".join(map(_latex_alignment, layout.columns))
    caption = f"\\caption{{{title}. {_latex(layout.coverage)}}}\\label{{tab:{layout.stem}}}"
    kind = "table*" if _printed_letters(layout) > _LETTERS_A_COLUMN else "table"
    for rows in _floats(layout):
        ruled = [f"\\midrule\n{body[n]}" if layout.rows[n].starts_group else body[n] for n in rows]
        lines += [f"\\begin{{{kind}}}", r"\centering", caption]
        lines += [r"\footnotesize\setlength{\tabcolsep}{2.5pt}"]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [f"\\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule", header, r"\midrule"]
        lines += [*(body[n] for n in rows[:1]), *ruled[1:], r"\bottomrule"]
        lines += [r"\end{tabular}}", f"\\end{{{kind}}}"]
        caption = f"\\caption{{{title}, continued.}}"
    return "\n".join([*lines, ""])


def _printed_letters(layout: Layout) -> int:
    _, *body = _grid(layout, str, str)
    return sum(
        1 + max(map(len, [*_heading_lines(column), *(cells[place] for cells in body)]), default=0)
        for place, column in enumerate(layout.columns)
        if column.name != "claim"
    )


def _floats(layout: Layout) -> list[range]:
    """A long table is cut where a group of rows starts."""
    starts = [n for n, row in enumerate(layout.rows) if row.starts_group]
    cuts, end = [0], len(layout.rows)
    while end - cuts[-1] > _ROWS_A_COLUMN:
        last = cuts[-1] + _ROWS_A_COLUMN
        cuts.append(max((n for n in starts if cuts[-1] < n <= last), default=last))
    return [range(start, stop) for start, stop in pairwise([*cuts, end])]


def as_text(layout: Layout) -> str:
    grid = _grid(layout, str, str) if layout.rows else []
    widths = [max(map(len, cells)) for cells in zip(*grid, strict=True)]
    lines = [
        "  ".join(
            text.ljust(width) if column.format is None else text.rjust(width)
            for text, width, column in zip(cells, widths, layout.columns, strict=True)
        ).rstrip()
        for cells in grid
    ]
    caption = textwrap.fill(" ".join([*layout.notes, *layout.scope]), 100, break_on_hyphens=False)
    return "\n".join([layout.title, *lines, "", caption, ""])


def _grid(
    layout: Layout, escape: Callable[[str], str], bold: Callable[[str], str]
) -> list[list[str]]:
    def written(cell: Cell) -> str:
        text = bold(escape(cell.text)) if cell.bold else escape(cell.text)
        beside = cell.published or cell.reason
        return f"{text} ({escape(beside)})" if beside else text

    header = [escape(column.heading) for column in layout.columns]
    return [header, *([written(cell) for cell in row.cells] for row in layout.rows)]


def _piped(*rows: list[str]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _rounded(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else float(f"{value:.6g}")


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text).replace("\n", " ")


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def _latex_bold(text: str) -> str:
    return f"\\textbf{{{text}}}"


def _heading_lines(column: Column) -> list[str]:
    if in_two := re.fullmatch(r"(PFD|\d+–)-?(\d+%?)", column.heading):
        return list(in_two.groups())
    return textwrap.wrap(column.heading, _LETTERS_A_HEADING_LINE, break_long_words=False)


def _latex_heading(column: Column) -> str:
    lines = _heading_lines(column)
    if len(lines) < 2 or column.name == "claim":
        return _latex(column.heading)
    side, stacked = "l" if column.format is None else "r", r"\\".join(map(_latex, lines))
    return f"\\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\\end{{tabular}}"


def _latex_alignment(column: Column) -> str:
    if column.name == "claim":
        return r"p{0.52\linewidth}"
    return "l" if column.format is None else "r"
