"""A judge made from the class names: SigLIP for images, an entailment model for texts."""

import numpy as np

from faultfirst.core.arrays import Floats, Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.outputs import ZERO_SHOT, Outputs
from faultfirst.core.task import ONE_CLASS
from faultfirst.encoders import entailment, siglip, zero_shot
from faultfirst.encoders.embedding import embedding_computation
from faultfirst.encoders.hub import is_downloaded
from faultfirst.gathering.views.viewing import Viewing, agree_beyond_chance

MOST_JUDGED_UNASKED = 2000
_SAMPLE = 64
_SHORTLIST = 3  # Each class that a text is tried against costs one run of the judge.


def add_zero_shot_judge(viewing: Viewing, *, is_asked: bool | None) -> None:
    """`is_asked` is None where the user left the choice to us."""
    if not _is_wanted(viewing, is_asked):
        return
    encoder, judge = (siglip, _photos) if viewing.kind == "images" else (entailment, _texts)
    name, remarks = encoder.REPOSITORY.partition("@")[0], viewing.pool.remarks
    try:
        if not is_downloaded(encoder.REPOSITORY):
            remarks.note(
                f"Downloading {name} ({encoder.MEGABYTES} MB, once), to judge the inputs by the "
                "class names. --no-zero-shot turns this off."
            )
        logits = judge(viewing, tries_first=not is_asked and len(viewing.pool) > 2 * _SAMPLE)
    except FaultfirstError as error:
        remarks.warn(f"Going on without the zero-shot judge. {error}")
        return
    if logits is None:
        remarks.note(
            f"On a sample, {name} could not tell the classes apart by their names, so it is left "
            "out. Plainer names may help."
        )
    else:
        outputs = Outputs(logits, are_logits=True, source=name, runtime="zero-shot")
        viewing.add_judge(outputs, ZERO_SHOT)


def _is_wanted(viewing: Viewing, is_asked: bool | None) -> bool:
    pool = viewing.pool
    is_possible = (
        viewing.kind and pool.task is ONE_CLASS and zero_shot.are_words(pool.classes.names)
    )
    if is_asked and not is_possible:
        raise FaultfirstError(
            "A zero-shot judge needs images or texts (--inputs) of one class each, and class "
            "names that are words (--classes). Give those, or leave out --zero-shot."
        )
    if is_asked is not None or not is_possible:
        return bool(is_asked)
    if pool.embeddings is not None or not (viewing.kind == "texts" or viewing.are_photos):
        return False
    if len(pool) > MOST_JUDGED_UNASKED:
        pool.remarks.note(
            f"Past {MOST_JUDGED_UNASKED:,} inputs, the class names judge them only with "
            "--zero-shot. That usually finds faults sooner, and takes minutes a thousand."
        )
    return len(pool) <= MOST_JUDGED_UNASKED


def _photos(viewing: Viewing, *, tries_first: bool) -> Floats | None:
    """SigLIP's embedding comes free, and serves in place of the usual one."""
    pool = viewing.pool
    captions = zero_shot.caption_points(pool.classes.names or (), viewing.cache, viewing.threads)
    step = embedding_computation("siglip", viewing.inputs, viewing.threads)
    if tries_first:
        rows, points = viewing.on_sample(step, np.arange(len(pool)), _SAMPLE)
        if not _agrees(zero_shot.photo_logits(points, captions), viewing, rows):
            return None
    points = viewing.on_all(step, "Judging by class name")
    if pool.embeddings is None:
        viewing.add_embedding(points, "siglip")
    return zero_shot.photo_logits(points, captions)


def _texts(viewing: Viewing, *, tries_first: bool) -> Floats | None:
    pool = viewing.pool

    def judged(rows: Ints) -> Floats:
        texts = viewing.inputs.load(pool.input_rows[rows], None).items
        beliefs = sum(outputs.probabilities[rows] for outputs in pool.outputs)
        beliefs += len(pool.outputs) * np.eye(pool.classes.count)[pool.candidate.answers[rows]]
        shortlist = np.argsort(-beliefs, axis=1, kind="stable")[:, :_SHORTLIST]
        names = pool.classes.names or ()
        return zero_shot.text_logits(list(texts), shortlist, names, viewing.cache, viewing.threads)

    sample = np.random.default_rng(0).permutation(len(pool))[:_SAMPLE]
    if tries_first and not _agrees(judged(sample), viewing, sample):
        return None
    return judged(np.arange(len(pool)))


def _agrees(logits: Floats, viewing: Viewing, rows: Ints) -> bool:
    return agree_beyond_chance(ONE_CLASS.answers(logits), viewing.pool.candidate.answers[rows])
