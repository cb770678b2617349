"""The page on which a ranking's top inputs are looked at and labelled."""

import hashlib
from collections import Counter
from typing import Any

import numpy as np

from faultfirst.core.arrays import Ints
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted
from faultfirst.files.tables.writing import text_cell
from faultfirst.rankers.ordering import Order, Request
from faultfirst.report.page import render
from faultfirst.report.previews import previews

TOP_INPUTS = 500
DISAGREEMENTS = 300

_NEXT_LABELS = 100
_MAX_EARLIER_BYTES = 2_000_000
_MAX_NAME_CHARACTERS = 200


def ranking_page(pool: Pool, order: Order, request: Request) -> str:
    predicted, differs = pool.candidate.answers, pool.is_flip
    disagreements = np.flatnonzero(differs[order.rows])
    top = np.arange(min(TOP_INPUTS, len(order.rows)))
    shown = np.union1d(top, disagreements[:DISAGREEMENTS])
    rows = order.rows[shown]
    copies = Counter([] if order.leaders is None else order.leaders.tolist())
    inputs = [
        {
            "image": None,
            "text": None,
            **preview,
            **_card(pool, order, position, copies),
            "is_top": position < len(top),
            "disagree": differs[row],
        }
        for position, row, preview in zip(shown, rows, previews(pool, rows), strict=True)
    ]
    listed = int(differs[rows].sum())
    return render(
        "ranking.html",
        outlook=outlook(order.chances, request.target),
        warnings=pool.remarks.warnings,
        notes=pool.remarks.notes,
        figures=_figures(pool, order, differs),
        used=_used(pool, request),
        top_count=len(top),
        disagreements=listed and _part_of(listed, len(disagreements)),
        ranked=f"{len(order.rows):,}",
        has_texts=any(card["text"] for card in inputs),
        inputs=inputs,
        data=_script_data(pool, rows, predicted),
    )


def outlook(chances: Any, target: str) -> str:
    """What labelling the top of a ranking should bring."""
    if chances is None:
        return (
            f"Likely {target} come first. This is only an order: the scores are not chances. With "
            "a few dozen labels, the method auto also tells how many to expect."
        )
    following = chances[:_NEXT_LABELS]
    expected = counted(round(float(following.sum())), target.removesuffix("s"))
    return f"The next {counted(len(following), 'label')} should find about {expected}."


def _card(pool: Pool, order: Order, position: int, copies: Counter[int]) -> dict[str, Any]:
    row, answers = order.rows[position], []
    for outputs in pool.outputs:
        answer = int(outputs.answers[row])
        share = outputs.confidences[row]
        confidence = "" if np.isnan(share) else f"{share:.0%}"
        answers.append((outputs.name, _name(pool, answer), confidence))
    if order.suggested is not None:
        answers.append(("suggested", _name(pool, order.suggested[position]), ""))
    if order.chances is not None:
        answers.append(("chance", "", f"{order.chances[position]:.0%}"))
    badge = copies[row] and f"+{counted(copies[row], 'near-duplicate')}"
    if order.leaders is not None and order.leaders[position] >= 0:
        badge = "near-duplicate"
    name = pool.ids[row][:_MAX_NAME_CHARACTERS]
    return {"rank": position + 1, "id": name, "answers": answers, "copies": badge}


def _name(pool: Pool, index: int) -> str:
    return _short(pool, index) if pool.classes.names else f"class {index}"


def _short(pool: Pool, index: int) -> str:
    return pool.classes.name(index)[:_MAX_NAME_CHARACTERS]


def _figures(pool: Pool, order: Order, differs: Any) -> list[tuple[str, str]]:
    figures = [
        (f"{len(order.rows):,}", "inputs ranked"),
        (f"{len(pool.ids) - len(order.rows):,}", "already labelled"),
    ]
    if pool.original is not None:
        figures.append((f"{1 - differs.mean():.1%}", "agreement between the models"))
    if pool.skipped:
        figures.append((f"{len(pool.skipped):,}", "skipped, and listed in run.json"))
    return figures


def _used(pool: Pool, request: Request) -> list[tuple[str, str]]:
    def described(model: dict[str, Any] | None) -> str:
        if model is None:
            return "none"
        settings = [f"{key} {value}" for key, value in model.get("preprocessing", {}).items()]
        return " · ".join([model["source"], model["runtime"], *settings])

    record = pool.record
    return [
        ("Method", f"{request.ranker}, for {request.target}, seed {request.seed}"),
        ("Compressed", described(record["compressed"])),
        ("Original", described(record["original"])),
        ("Inputs", record["inputs"]["source"] if record["inputs"] else "none"),
        ("Embeddings", record["embeddings"] or "none"),
        ("Labels", ", ".join(record["labels"]) or "none"),
    ]


def _part_of(shown: int, total: int) -> str:
    return f"{total:,}" if shown == total else f"first {shown:,} of {total:,}"


def _script_data(pool: Pool, rows: Ints, predicted: Ints) -> dict[str, Any]:
    classes = range(pool.classes.count)
    labelled = pool.labelled
    cells = [text_cell(name) for name in pool.ids.take(labelled)]
    is_complete = sum(len(cell) + 10 for cell in cells) <= _MAX_EARLIER_BYTES
    earlier = dict(zip(cells, labelled.tolist(), strict=True)) if is_complete else {}
    seen = pool.seen_in_training
    return {
        "fingerprint": _fingerprint(pool, predicted),
        "classes": [_short(pool, index) for index in classes],
        "classCells": [text_cell(pool.classes.written(index)) for index in classes],
        "inputs": [{"cell": text_cell(pool.ids[r]), "predicted": int(predicted[r])} for r in rows],
        "earlier": [[cell, int(pool.labels[row])] for cell, row in earlier.items()],
        "hasAllEarlier": is_complete,
        "seenInTraining": [cell for cell, row in earlier.items() if seen is not None and seen[row]],
    }


def _fingerprint(pool: Pool, predicted: Ints) -> str:
    """The browser keeps labels under it, so they outlive a new ranking of the same inputs."""
    content = hashlib.sha256(predicted.tobytes())
    content.update(repr((pool.ids.names, pool.classes.count, pool.classes.names)).encode())
    content.update(pool.candidate.probabilities[:100].round(2).tobytes())
    return content.hexdigest()[:32]
