"""From a pool, and the models if they can be opened, to an explanation."""

from dataclasses import replace

import numpy as np
import pandas as pd

from faultfirst.analyses.explain import properties, wording
from faultfirst.analyses.explain.accuracy import accuracy_change, flips_in_drawn_order
from faultfirst.analyses.explain.advice import advise
from faultfirst.analyses.explain.calibration import calibration_rows
from faultfirst.analyses.explain.findings import Advice, Explanation, Slice
from faultfirst.analyses.explain.layers import Inspection, inspect
from faultfirst.analyses.explain.opening import open_twins, unknown_words
from faultfirst.analyses.explain.slices.candidates import Candidate
from faultfirst.analyses.explain.slices.drift import commonest_changes, magnet
from faultfirst.analyses.explain.slices.evidence import margins
from faultfirst.analyses.explain.slices.search import LEVEL, Search
from faultfirst.core.arrays import Bools
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted, some_of
from faultfirst.gathering.sources import Sources

_EXAMPLES = 8
_MOST_HEALTHY_ERROR = 0.15
_MOST_HEALTHY_FLIPS = 0.05  # Published int8 models flip up to about 3% of their answers.


def explain_pool(
    pool: Pool, sources: Sources, metadata: pd.DataFrame | None, seed: int
) -> Explanation:
    measured = properties.of_inputs(pool, unknown_words(pool, sources))
    with pool.remarks.collecting():
        given = [] if metadata is None else list(properties.of_metadata(metadata))
    found = Search(pool, [*given, *properties.of_answers(pool), *measured], seed).slices(pool)
    groups = [each.members for each in found]
    slices = [_slice(pool, each, groups[:place], seed) for place, each in enumerate(found)]

    inspection, layers_note = _inspect(pool, sources, groups, seed)
    layers = inspection.layers if inspection else []
    extremes = inspection.extreme_rows if inspection else np.empty(0, int)
    calibration = calibration_rows(pool, groups, extremes, measured, seed)
    if inspection:
        links = zip(slices, inspection.slice_layers, inspection.slice_clipping, strict=True)
        slices = [replace(each, layer=layer, clipped=clipped) for each, layer, clipped in links]

    flips = int(pool.is_flip.sum())
    is_broken = any(x.own_error > _MOST_HEALTHY_ERROR and (x.blame or 0) > 0.5 for x in layers)
    most_flips = 0 if is_broken else _MOST_HEALTHY_FLIPS * len(pool)
    if is_healthy := not slices and flips <= most_flips:
        cause = "Rounding flips a few close calls in any pair." if flips else "Nothing is to blame."
        cause += "" if inspection else " The layers were not examined."
        sentence = "There is nothing to mend here; faultfirst compare tells whether it can ship."
        advice = Advice(sentence=sentence, keep_in_float=[])
    elif inspection:
        cause = wording.likely_cause(layers)
        advice = advise(layers, inspection.recipe, len(calibration))
    else:
        cause = "The cause is unknown, since the layers were not examined."
        sentence = (
            "If the model was calibrated, do that again on the "
            f"{counted(len(calibration), 'input')} in calibration.csv."
        )
        advice = Advice(sentence=sentence, keep_in_float=[])
    worse = wording.what_got_worse(
        len(pool), flips, slices, _drawing(pool), has_culprit=bool(inspection) and not is_healthy
    )
    return Explanation(
        summary=(worse, cause, advice.sentence),
        is_healthy=is_healthy,
        inputs=len(pool),
        flips=flips,
        slices=slices,
        layers=layers,
        layers_note=layers_note,
        calibration=pool.ids.take(calibration),
        advice=advice,
        notes=pool.remarks.notes,
        warnings=pool.remarks.warnings,
    )


def _inspect(
    pool: Pool, sources: Sources, groups: list[Bools], seed: int
) -> tuple[Inspection | None, str]:
    try:
        with pool.remarks.collecting():
            twins = open_twins(pool, sources)
            inspection = inspect(twins, pool, groups, seed)
    except FaultfirstError as error:
        pool.remarks.note(note := f"The layers were not examined. {error}")
        return None, note
    sample = counted(len(inspection.rows), "input")
    note = f"{counted(len(twins.layers), 'layer')} were matched, and compared on {sample}."
    if twins.unmatched:
        note += f" These could not be told from the layer after them: {some_of(twins.unmatched)}."
    return inspection, note


def _slice(pool: Pool, found: Candidate, earlier: list[Bools], seed: int) -> Slice:
    assert pool.original is not None
    members, is_flip = found.members, pool.is_flip
    flipped = flips_in_drawn_order(pool, members, seed)
    # A flip says most where it is typical of its region, or where the original was sure.
    if (telling := found.closeness) is None:
        ranks = margins(pool.original.take(flipped))
    else:
        ranks = telling[flipped]
    is_shown = sum((each[flipped] for each in earlier), np.zeros(len(flipped)))
    change = accuracy_change(pool, flipped, int(members.sum()))
    changes = commonest_changes(pool, members, 3)
    description = found.description
    if changes[0][2] > len(flipped) / 2 and pool.classes.count > 2:
        description += f", mostly {changes[0][0]} → {changes[0][1]}"
    return Slice(
        description=description,
        kind=found.kind,
        ids=pool.ids.take(np.flatnonzero(members)),
        flips=len(flipped),
        rest_flip_rate=float(is_flip[~members].sum() / max((~members).sum(), 1)),
        p_value=found.p_value,
        changes=changes,
        examples=pool.ids.take(flipped[np.lexsort((-ranks, is_shown))[:_EXAMPLES]]),
        accuracy_change=change if pool.is_labelled.any() else None,
        to_label=pool.ids.take(flipped[~pool.is_labelled[flipped]]),
    )


def _drawing(pool: Pool) -> tuple[str, int] | None:
    found = magnet(pool, np.ones(len(pool), bool))
    if found is None or found.p_value > LEVEL:
        return None
    drawn = pool.candidate.answers[found.members & pool.is_flip]
    return pool.classes.name(int(drawn[0])), len(drawn)
