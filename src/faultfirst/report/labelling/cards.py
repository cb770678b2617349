"""What the page says of one input, apart from its content."""

from collections import Counter
from typing import Any

import numpy as np

from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted
from faultfirst.files.lm_eval.log import Questions
from faultfirst.rankers.ordering import NO_LEADER, Order
from faultfirst.report.labelling.vocabulary import MAX_NAME_CHARACTERS, as_label

Card = dict[str, Any]


def card(pool: Pool, row: int) -> Card:
    answers = [answer_line(pool, x.name, x.answers[row], x.confidences[row]) for x in pool.outputs]
    return {
        "row": int(row),
        "id": pool.ids[row],
        "predicted": as_label(pool.candidate.answers[row], pool.classes),
        "answers": answers,
        "options": _option_count(pool, row),
    }


def ranked_card(pool: Pool, order: Order, position: int, copies: Counter[int]) -> Card:
    row = order.rows[position]
    shown = card(pool, row)
    if order.suggested is not None:
        shown["answers"].append(answer_line(pool, "suggested", order.suggested[position], np.nan))
    if order.chances is not None:
        shown["chance"] = f"{order.chances[position]:.0%}"
    if order.leaders is not None:
        if order.leaders[position] != NO_LEADER:
            shown["badge"] = "near-duplicate"
        elif copies[row]:
            shown["badge"] = f"+{counted(copies[row], 'near-duplicate')}"
    return shown


def _option_count(pool: Pool, row: int) -> int | None:
    inputs = pool.inputs
    return (
        int(inputs.option_counts[pool.input_rows[row]]) if isinstance(inputs, Questions) else None
    )


def copies_by_row(order: Order) -> Counter[int]:
    return Counter([] if order.leaders is None else order.leaders.tolist())


def answer_line(pool: Pool, name: str, answer: Any, share: float) -> dict[str, Any]:
    return {
        "by": name[:MAX_NAME_CHARACTERS],
        "label": as_label(answer, pool.classes),
        "share": "" if np.isnan(share) else f"{share:.0%}",
    }
