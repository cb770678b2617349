"""The file stems of each research question's tables and figures.

The Snakefile imports this module, so it needs the standard library alone.
"""


def _numbered(first: int, last: int) -> tuple[str, ...]:
    return tuple(f"table{number:02}" for number in range(first, last + 1))


TABLES: dict[str, tuple[str, ...]] = {
    "rq1": (*_numbered(1, 8), "compression", "training_faults", "without_duplicates"),
    "rq2": (*_numbered(9, 12), "noise_effects"),
    "rq3": (*_numbered(13, 15), "attack_effects"),
    "rq4": ("table16",),
    "rq5": ("table17", "table18", "control", "released_settings"),
    "rq6": ("table19",),
    "ours": ("wins", "gap_closed", "label_counts", "compute_time", "worst_case"),
    "summary": ("headline", "verdicts", "significance", "clean_training", "ats_order"),
}
FIGURES: dict[str, tuple[str, ...]] = {
    "rq1": ("figure1", "fault_detection"),
    "rq2": (),
    "rq3": (),
    "rq4": (),
    "rq5": ("figure3",),
    "rq6": (),
    "ours": ("apfd_by_labels", "apfd_by_time"),
    "summary": (),
}
TABLE_FORMATS = ("csv", "md", "tex")
FIGURE_FORMATS = ("svg", "pdf")
