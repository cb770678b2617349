"""Give both models' probabilities the same classes in the same order."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from faultfirst.errors import FaultfirstError
from faultfirst.inputs.classes import Classes
from faultfirst.inputs.matrices import Matrix
from faultfirst.inputs.remarks import Remarks, some_of
from faultfirst.runtimes.outputs import align_classes


def with_given_names(answers: Matrix, given: tuple[str, ...] | None) -> Matrix:
    """Names that the model already has give an order; other names replace its own."""
    answers = _without_numbers_for_names(answers)
    if given is None:
        return answers
    if answers.columns and _keys(given) <= _keys(answers.columns):
        if dropped := sorted(_keys(answers.columns) - _keys(given)):
            warnings.warn(
                f"The given class names lack {some_of(dropped)} of {answers.source}. Those scores "
                "are dropped, so such an answer goes to the next likeliest class.",
                stacklevel=2,
            )
        return _aligned(answers, given, "the given class names")
    if len(given) != answers.values.shape[1]:
        raise FaultfirstError(
            f"{answers.source} has {answers.values.shape[1]:,} classes, but {len(given):,} class "
            "names were given. Give one for each output, a background class included; "
            "--original-classes and --compressed-classes give each model its own."
        )
    return replace(answers, columns=given)


def align_pair(compressed: Matrix, original: Matrix, remarks: Remarks) -> tuple[Matrix, Matrix]:
    """The original's order rules, since class numbers in labels most likely follow it.

    A class that only the compressed model has goes last: answering it is still a fault.
    """
    if not (compressed.columns and original.columns):
        if compressed.values.shape[1] != original.values.shape[1]:
            raise FaultfirstError(
                f"{compressed.source} has {compressed.values.shape[1]:,} classes, but "
                f"{original.source} has {original.values.shape[1]:,}. Name the classes of each "
                "with --compressed-classes and --original-classes, so that they can be aligned."
            )
        names = compressed.columns or original.columns
        return replace(compressed, columns=names), replace(original, columns=names)
    own, others = _keys(compressed.columns), _keys(original.columns)
    wanted = original.columns
    if own > others:
        wanted += tuple(name for name in compressed.columns if _key(name) not in others)
    if wanted != compressed.columns or wanted != original.columns:
        extra = f" Only one model has {some_of(sorted(own ^ others))}." if own != others else ""
        pair = _aligned(compressed, wanted, original.source), _aligned(original, wanted, "")
        remarks.note(f"Classes are aligned by name, and numbered as in {original.source}.{extra}")
        return pair
    return compressed, original


def classes_of(answers: Matrix, fallback: Sequence[str] | None) -> Classes:
    """`fallback` names, such as those stored with the inputs, count only if they are as many."""
    count = answers.values.shape[1]
    names = answers.columns or (tuple(fallback) if fallback and len(fallback) == count else None)
    return Classes(count, None if names == tuple(map(str, range(count))) else names)


def _without_numbers_for_names(answers: Matrix) -> Matrix:
    """Names such as 2, 0, 1 or LABEL_1 only tell where each class is."""
    numbers = [name.removeprefix("LABEL_") for name in answers.columns or ()]
    if not numbers or set(numbers) != set(map(str, range(len(numbers)))):
        return answers
    order = sorted(range(len(numbers)), key=lambda column: int(numbers[column]))
    return replace(answers, values=answers.values[:, order], columns=None)


def _aligned(answers: Matrix, wanted: tuple[str, ...], wanted_source: str) -> Matrix:
    values = align_classes(
        answers.values, answers.columns, wanted, source=answers.source, wanted_source=wanted_source
    )
    return replace(answers, values=values, columns=wanted)


def _keys(names: Sequence[str]) -> set[str]:
    return set(map(_key, names))


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
