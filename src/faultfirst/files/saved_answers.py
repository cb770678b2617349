"""Answers without every class's score, as devices log them: top-1 or top-k, with confidences."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from faultfirst.core.answers import Answers
from faultfirst.core.arrays import Array, Floats
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.remarks import quoted
from faultfirst.files.limits import check_classes
from faultfirst.files.matrices import FileRows
from faultfirst.files.tables.numbers import NumberColumn
from faultfirst.files.tables.reading import column_key

# These match a column's name without its digits and underscores.
_BY_MODEL = r"(?:top|best|pred(?:icted|ictions?|s)?|answers?|results?|argmax|ypred|yhat)"
_OF = rf"(?:{_BY_MODEL}|model|outputs?|max|k)*"
_CLASS = r"(?:labels?|class(?:es)?|category|categories)"
_ANSWER = re.compile(rf"{_OF}(?:{_BY_MODEL}k?|{_CLASS})(?:name|id|idx|index)?")
_CONFIDENCE = re.compile(
    rf"{_OF}{_CLASS}?(?:conf(?:idences?)?|scores?|p|probs?|proba|probabilit(?:y|ies)|certainty)"
    r"(?:pct|percent)?"
)
_ORDINALS = {"first": "1", "second": "2", "third": "3", "1st": "1", "2nd": "2", "3rd": "3"}
_NOT_ANSWERS = ("", "nan", "-1")
_LEAST_TOP_PERCENT = 30  # Below it, numbers above 1 are more likely logits.


class Place(NamedTuple):
    """The columns of the answer, or of one runner-up."""

    answer: NumberColumn
    confidence: NumberColumn | None

    @property
    def is_by_model(self) -> bool:
        """A column that is called just `label` or `class` may as well hold the truth."""
        return bool(re.search(_BY_MODEL, _parts(self.answer)[0]))


def places_among(columns: Sequence[NumberColumn], *, by_number: bool = False) -> list[Place]:
    """The columns that may hold a model's answers, the likeliest class first.

    Where a log has both an answer's name and its number, the name is read unless `by_number`.
    """
    confidences = {
        number: column
        for column in columns
        for word, number in [_parts(column)]
        if _CONFIDENCE.fullmatch(word) and not column.is_text
    }
    by_rank: dict[int | None, list[Place]] = {}
    for column in columns:
        word, number = _parts(column)
        if _ANSWER.fullmatch(word) and _holds_classes(column):
            place = Place(column, confidences.get(number))
            # class_0, class_1, … are the scores of those classes, though they be whole bytes.
            if number is None or column.is_text or place.confidence or "top" in word:
                by_rank.setdefault(number, []).append(place)
    best = {
        number: max(places, key=lambda x: (x.is_by_model, x.answer.is_text != by_number))
        for number, places in by_rank.items()
    }
    numbered = [best[number] for number in sorted(x for x in best if x is not None)]
    if None in best and not best.keys() & {0, 1}:
        return [best[None], *numbered]
    if numbered and not numbered[0].confidence:
        numbered[0] = numbered[0]._replace(confidence=confidences.get(None))
    return numbered


def is_confidence(column: NumberColumn) -> bool:
    return bool(_CONFIDENCE.fullmatch(_parts(column)[0]))


def answers_in_columns(places: Sequence[Place], rows: FileRows) -> Answers:
    written = np.array([place.answer.cells for place in places]).T
    if places[0].confidence is None:
        return answers_in_array(written, None, rows)
    unknown = np.full(rows.count, np.nan)
    given = [place.confidence.values if place.confidence else unknown for place in places]
    return answers_in_array(written, np.stack(given, axis=1), rows)


def answers_in_array(written: Array, confidences: Floats | None, rows: FileRows) -> Answers:
    if written.dtype.kind in "bf":
        written = written.astype(np.int64)
    texts = np.strings.strip(written.astype(str)).reshape(len(written), -1)
    is_absent = np.isin(np.strings.lower(texts), _NOT_ANSWERS)
    rows.refuse_first(is_absent[:, 0], "there is no answer. Mend or remove the row.")
    texts[is_absent] = ""
    distinct = list(filter(None, np.unique(texts).tolist()))
    if twins := sorted({text + "." for text in distinct}.intersection(distinct)):
        raise FaultfirstError(
            f"{rows.source} answers both {quoted(twins[0])} and {quoted(twins[0][:-1])}. Spell "
            "each class one way."
        )
    are_numbers = all(text.isdecimal() for text in distinct)
    check_classes(max(map(int, distinct)) + 1 if are_numbers else len(distinct), rows.source)
    shares = None if confidences is None else _as_shares(confidences, texts.shape, rows)
    return Answers.of(texts, shares, source=rows.source, runtime="saved answers")


def _as_shares(confidences: Floats, shape: tuple[int, ...], rows: FileRows) -> Floats:
    if confidences.dtype.kind not in "iuf" or confidences.size != np.prod(shape):
        raise FaultfirstError(f"{rows.source} needs one number as each answer's confidence.")
    values = confidences.reshape(shape).astype(np.float64)
    top = values[:, 0]
    rows.refuse_first(~np.isfinite(top), "the confidence is not a number. Mend or remove the row.")
    if top.max() <= 0:
        return np.exp(values)
    # The scale is that of most rows, so that one broken row is refused and rescales no other.
    is_share = np.median(top) <= 1
    total = 1 if is_share else 255 if top.max() > 100.1 and (top == np.rint(top)).all() else 100
    is_logit = not is_share and top.max() < _LEAST_TOP_PERCENT
    rows.refuse_first(
        (top < 0) | (top > 1.004 * total) | is_logit,
        "the confidence is no probability, percentage or byte. Mend the row, or log the "
        "confidence after the softmax.",
    )
    return np.clip(values / total, 0, 1)


def _parts(column: NumberColumn) -> tuple[str, int | None]:
    key = "".join(_ORDINALS.get(word, word) for word in column_key(column.name).split("_"))
    numbers = re.findall(r"\d{1,6}", key)
    return re.sub(r"\d", "", key), int(numbers[-1]) if numbers else None


def _holds_classes(column: NumberColumn) -> bool:
    numbers = column.values[~np.isnan(column.values)]
    return bool((numbers == np.rint(numbers)).all()) and any(column.cells)
