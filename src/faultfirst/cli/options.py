"""The flags that several subcommands share."""

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faultfirst.gathering.sources import Sources

_ROLES = ("original", "compressed")
_SETTINGS = {
    "preprocessing": ("FILE", "a YAML or JSON file with any of the settings below"),
    "pixels": ("RANGE", "the values the model expects: 0-1, 0-255, -1..1 or another, or imagenet"),
    "resize": ("SIZE", "the shorter side, or HxW (default: stretch to the model's size)"),
    "crop": ("SIZE", "cut this out of the centre, after resizing"),
    "interpolation": ("NAME", "bilinear (default), bicubic, nearest or lanczos"),
    "channels": ("ORDER", "rgb (default) or bgr"),
    "mean": ("M,M,M", "subtracted from the pixels, in the model's channel order"),
    "std": ("S,S,S", "then divided by"),
    "classes": ("NAMES", "the class names in the model's order: cat,dog or a file of them"),
    "tokenizer": ("PATH", "for texts: a tokenizer.json, its folder, or a vocabulary"),
    "padding": ("END", "where token ids are padded and cut: front or back"),
    "output": ("NAME", "the output with the class scores, if there are several; lm-eval's metric"),
}


def add_source_arguments(
    parser: argparse.ArgumentParser,
    *,
    required: bool = True,
    embeddings: bool = True,
    several: bool = False,
    task: bool = True,
) -> None:
    group = parser.add_argument_group("what to read")
    many: dict[str, Any] = {"nargs": "+", "action": "extend"} if several else {}
    group.add_argument(
        "--compressed",
        metavar="B",
        required=required,
        help="the compressed model, or its saved outputs (.npy, .npz, .csv, a log of lm-eval)",
        **many,
    )
    group.add_argument("--original", metavar="A", help="the original model, or its saved outputs")
    add_inputs_arguments(group)
    if embeddings:
        group.add_argument("--embeddings", metavar="E", help="your own, one row an input")
    add_labels_argument(group)
    if task:
        add_task_arguments(parser)
    add_preprocessing_arguments(parser, per_model=True)
    add_running_arguments(parser)


def add_inputs_arguments(group: Any, *, required: bool = False) -> None:
    group.add_argument(
        "--inputs",
        metavar="X",
        required=required,
        help="an array (.npy, .npz), a folder of images, or a table of texts",
    )
    group.add_argument("--text-column", metavar="NAME", help="if it is not called text")


def add_labels_argument(group: Any, *, required: bool = False) -> None:
    group.add_argument(
        "--labels",
        metavar="L",
        nargs="+",
        action="extend",
        required=required,
        help="tables with the columns id and label, Label Studio's exports, or a folder whose "
        "subfolders name the classes; the votes of several files are pooled",
    )


def add_task_arguments(parser: argparse.ArgumentParser, *, thresholds: bool = True) -> None:
    group = parser.add_argument_group("what an answer is")
    group.add_argument(
        "--task",
        choices=("single", "multi"),
        help="one class an input (default), or any number of labels, all of which must be right",
    )
    if thresholds:
        group.add_argument(
            "--thresholds",
            "--threshold",
            metavar="T",
            help="for multi, the probability from which a label is given: one for all (default: "
            "0.5), a list such as 0.3,0.5,0.4, or a table with label and threshold",
        )


def add_preprocessing_arguments(parser: argparse.ArgumentParser, *, per_model: bool) -> None:
    group = parser.add_argument_group(
        "preprocessing",
        "Each flag applies to both models. For one alone, put its role first, as in "
        "--original-pixels 0-1 --compressed-pixels 0-255."
        if per_model
        else None,
    )
    for name, (metavar, help_text) in _SETTINGS.items():
        many: dict[str, Any] = {"nargs": "+"} if name in ("mean", "std") else {}
        group.add_argument(f"--{name}", metavar=metavar, help=help_text, **many)
        for role in _ROLES if per_model else ():
            group.add_argument(f"--{role}-{name}", help=argparse.SUPPRESS, **many)


def add_judge_arguments(parser: argparse.ArgumentParser, *, zero_shot: bool = True) -> None:
    group = parser.add_argument_group(
        "judges",
        "A judge is fed as its own files say, or else as the other models are. To change that, "
        "put judge before a preprocessing flag, as in --judge-pixels imagenet.",
    )
    group.add_argument(
        "--judge",
        metavar="J",
        nargs="+",
        action="extend",
        help="further models, or their saved outputs, that only vote on the true class",
    )
    if zero_shot:
        group.add_argument(
            "--zero-shot",
            action=argparse.BooleanOptionalAction,
            help="let a pretrained model judge the inputs by the class names (default: for up to "
            "2,000 photos or texts; downloads 815 or 380 MB once)",
        )
    for name in _SETTINGS:
        many: dict[str, Any] = {"nargs": "+"} if name in ("mean", "std") else {}
        group.add_argument(f"--judge-{name}", help=argparse.SUPPRESS, **many)


def add_running_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running")
    group.add_argument(
        "--cache", metavar="DIR", help="for results (default: ~/.cache/faultfirst/results)"
    )
    group.add_argument("--no-cache", action="store_true", help="neither use nor keep results")
    group.add_argument("--threads", metavar="N", type=positive, help="default: all cores, up to 8")


def sources_from(arguments: argparse.Namespace) -> "Sources":
    from pathlib import Path

    from faultfirst.gathering.sources import Sources

    def paths(name: str) -> list[Path]:
        return [Path(path) for path in getattr(arguments, name, None) or ()]

    return Sources(
        compressed=arguments.compressed,
        original=getattr(arguments, "original", None),
        judges=getattr(arguments, "judge", None),
        inputs=arguments.inputs,
        embeddings=getattr(arguments, "embeddings", None),
        labels=paths("labels") or None,
        training_labels=paths("training_labels") or None,
        preprocessing=[
            *_settings(arguments, ""),
            *({role: _settings(arguments, f"{role}_")} for role in (*_ROLES, "judge")),
        ],
        text_column=arguments.text_column,
        task=getattr(arguments, "task", None),
        thresholds=getattr(arguments, "thresholds", None),
        cache=False if arguments.no_cache else arguments.cache or True,
        threads=arguments.threads,
    )


def as_words(arguments: argparse.Namespace, **changes: Any) -> list[str]:
    """The flags that say what to read, for another command on the same files."""
    settings = [role + name for role in ("", *(f"{x}_" for x in _ROLES)) for name in _SETTINGS]
    given = vars(arguments) | changes
    words: list[str] = []
    data = ("inputs", "text_column", "embeddings", "labels", "task", "thresholds")
    for name in (*_ROLES, *data, *settings, "cache"):
        if (value := given.get(name)) is not None:
            flag, values = (
                f"--{name.replace('_', '-')}",
                value if isinstance(value, list) else [value],
            )
            is_like_a_flag = len(values) == 1 and values[0].startswith("-")
            words += [f"{flag}={values[0]}"] if is_like_a_flag else [flag, *values]
    return words


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 1 or more")
    return int(text)


def _settings(arguments: argparse.Namespace, prefix: str) -> list[Any]:
    """The file, then the flags, which overrule it."""
    given = {name: getattr(arguments, prefix + name, None) for name in _SETTINGS}
    file = given.pop("preprocessing")
    return [file, {name: " ".join(x) if isinstance(x, list) else x for name, x in given.items()}]
