"""The numbers or dates in a column of text, as a spreadsheet of any country spells them."""

import re
import warnings

import pandas as pd

from faultfirst.core.remarks import quoted

_LEAST_SHARE_PARSED = 0.9
_CELLS_TRIED = 200
_MOST_NAMES = 20
_SPACES = " '’\u00a0\u202f"
# The decimal mark, and what may separate thousands.
_NUMBER_MARKS = ((".", "," + _SPACES), (",", "." + _SPACES))
_DAYS = (
    *(mark.join(order) for mark in "/-." for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_TIME = r"[ ,T]+\d\d?:\d\d.*$"
_LOOKS_MEASURED = r"\W*\d"


def measures_in(cells: pd.Series) -> tuple[pd.Series, bool] | None:
    """Numbers, or else days since 1970, and whether they are days. NaN where a cell is neither.

    One spelling is taken for the whole column: the one that explains most of its cells.
    """
    for readings, are_days in ((_as_numbers, False), (_as_days, True)):
        best, *others = sorted(readings(cells), key=lambda reading: -reading.count())
        if not best.count() >= _LEAST_SHARE_PARSED * cells.count() > 0:
            continue
        rivals = [x for x in others if x.count() == best.count() and not x.equals(best)]
        if not rivals:
            return best, are_days
        doubtful = cells[best.fillna(0) != rivals[0].fillna(0)].iloc[0]
        _warn(cells, f"{quoted(doubtful)} can be read in two ways")
        return None
    filled = cells.dropna()
    if filled.nunique() > _MOST_NAMES and filled.str.match(_LOOKS_MEASURED).mean() > 0.5:
        _warn(cells, f"cells like {quoted(filled.iloc[0])} are not all numbers or all dates")
    return None


def _warn(cells: pd.Series, cause: str) -> None:
    warnings.warn(
        f"The column {quoted(cells.name)} is taken to hold names, since {cause}. For ranges of it, "
        "write numbers as 1234.5, and dates as 2025-12-31.",
        stacklevel=2,
    )


def _as_numbers(cells: pd.Series) -> list[pd.Series]:
    """A point is a decimal point, unless some cell rules that out."""
    plain = pd.to_numeric(cells, errors="coerce").astype(float)
    spelt = [] if plain.count() == cells.count() else [_numbers(cells, *x) for x in _NUMBER_MARKS]
    return [x for x in spelt if x.count() > plain.count()] or [plain]


def _as_days(cells: pd.Series) -> list[pd.Series]:
    if (plain := _days(cells, "ISO8601")).count() == cells.count():
        return [plain]
    dates = cells.str.replace(_TIME, "", regex=True)
    some = dates.dropna().iloc[:_CELLS_TRIED]
    return [plain, *(_days(dates, form) for form in _DAYS if _days(some, form).count())]


def _numbers(cells: pd.Series, decimal: str, thousands: str) -> pd.Series:
    point, gap = re.escape(decimal), f"[{thousands}]"
    form = rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:{gap}\d{{3}})+)(?:{point}\d*)?(?:[eE][-+]?\d+)?"
    text = cells.str.replace("\u2212", "-")
    bare = text.str.replace(gap, "", regex=True).str.replace(decimal, ".")
    numbers = pd.to_numeric(bare, errors="coerce").astype(float)
    return numbers.where(text.str.fullmatch(form, na=False))


def _days(cells: pd.Series, form: str) -> pd.Series:
    dates = pd.to_datetime(cells, errors="coerce", format=form, utc=True)
    return (dates - pd.Timestamp(0, tz="UTC")).dt.days.astype(float)
