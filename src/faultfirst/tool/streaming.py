"""One pass over the inputs for all models and encoders, in batches, past what is cached."""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from faultfirst.arrays import Floats, Ints
from faultfirst.errors import FaultfirstError
from faultfirst.inputs.base import Inputs, Items, Loaded
from faultfirst.inputs.cache import Cache
from faultfirst.inputs.limits import MAX_LOADED_BYTES, MAX_UNREADABLE_SHARE, check_bytes
from faultfirst.inputs.remarks import log

# Photos are decoded at least this large, so that most models share one size, and so one cache.
_SMALLEST_DECODED_SIDE = 256
_VALUES_A_BATCH = 2**24
_MAX_ROWS_A_BATCH = 256


@dataclass(frozen=True, kw_only=True)
class Task:
    """Makes one row of numbers from each input."""

    name: str
    compute: Callable[[Items], Floats]
    recipe: Mapping[str, Any] | None  # All that the result depends on; None is never cached.
    side: int | None = 1  # The shorter side that it needs of a photo; None for the whole.
    is_optional: bool = False  # If it fails, the others go on.
    dtype: type[np.floating[Any]] = np.float32


@dataclass
class Streamed:
    rows: Ints  # Those that could be read, one for each row of a result.
    results: dict[str, Floats] = field(default_factory=dict)
    skipped: dict[int, str] = field(default_factory=dict)  # The reason, by row.
    failed: dict[str, str] = field(default_factory=dict)  # The reason, by optional task.
    computed: int = 0  # Inputs for which something was not in the cache.


def stream(inputs: Inputs, rows: Ints, tasks: Sequence[Task], cache: Cache, title: str) -> Streamed:
    run = _Pass(inputs, rows, tasks, cache)
    size = np.clip(_VALUES_A_BATCH // inputs.values_an_item(run.side), 1, _MAX_ROWS_A_BATCH)
    with _progress_bar(len(rows), title) as bar:
        for start in range(0, len(rows), size):
            positions = np.arange(start, min(start + size, len(rows)))
            run.do_batch(positions)
            bar.update(len(positions))
    return run.finish()


class _Pass:
    def __init__(self, inputs: Inputs, rows: Ints, tasks: Sequence[Task], cache: Cache) -> None:
        self.inputs, self.tasks, self.state = inputs, list(tasks), Streamed(rows)
        sides = [task.side for task in tasks]
        self.side = None if None in sides else max(_SMALLEST_DECODED_SIDE, *filter(None, sides))
        self.shelves = {
            task.name: cache.shelf(task.recipe and {**task.recipe, "decoded": self.side})
            for task in tasks
        }

    def do_batch(self, positions: Ints) -> None:
        rows = self.state.rows[positions]
        is_cached = any(shelf.is_enabled for shelf in self.shelves.values())
        keys = self.inputs.digests(rows) if is_cached else [b""] * len(rows)
        wanted = {task.name: self._fill_from_cache(task, keys, positions) for task in self.tasks}
        to_load = np.unique(np.concatenate([np.empty(0, np.int64), *wanted.values()]))
        if not len(to_load):
            return
        loaded = self.inputs.load(rows[to_load], self.side)
        self._note_failures(loaded)
        self.state.computed += len(loaded.rows)
        in_batch = to_load[np.isin(rows[to_load], loaded.rows)]
        for task in list(self.tasks):
            chosen = np.flatnonzero(np.isin(in_batch, wanted[task.name]))
            values = self._compute(task, _take(loaded.items, chosen)) if len(chosen) else None
            if values is not None:
                self._keep(task, positions[in_batch[chosen]], values)
                own_keys = [keys[index] for index in in_batch[chosen]]
                self.shelves[task.name].put(own_keys, [row.tobytes() for row in values])

    def finish(self) -> Streamed:
        state = self.state
        if state.skipped:
            kept = np.flatnonzero(~np.isin(state.rows, list(state.skipped)))
            state.rows = state.rows[kept]
            state.results = {name: _compacted(x, kept) for name, x in state.results.items()}
        return state

    def _fill_from_cache(self, task: Task, keys: list[bytes], positions: Ints) -> Ints:
        """Returns the places in the batch that are still to be computed."""
        found = self.shelves[task.name].get(keys)
        is_found = np.array([value is not None for value in found])
        if is_found.any():
            values = np.frombuffer(b"".join(filter(None, found)), dtype=task.dtype)
            self._keep(task, positions[is_found], values.reshape(is_found.sum(), -1))
        return np.flatnonzero(~is_found)

    def _compute(self, task: Task, items: Items) -> Floats | None:
        try:
            return np.asarray(task.compute(items), dtype=task.dtype)
        except FaultfirstError as error:
            if not task.is_optional:
                raise
            self.state.failed[task.name] = str(error)
            self.state.results.pop(task.name, None)
            self.tasks.remove(task)
            return None

    def _keep(self, task: Task, positions: Ints, values: Floats) -> None:
        results = self.state.results
        if task.name not in results:
            shape = (len(self.state.rows), values.shape[1])
            what = f"The result of {task.name}, {shape[0]:,} x {shape[1]:,} values,"
            check_bytes(shape[0] * values[0].nbytes, MAX_LOADED_BYTES, what, "Give fewer inputs.")
            results[task.name] = np.empty(shape, dtype=task.dtype)
        if values.shape[1] != results[task.name].shape[1]:
            raise FaultfirstError(
                f"The number of outputs of {task.name} changes from one input to another. A "
                "classifier gives one score a class."
            )
        results[task.name][positions] = values

    def _note_failures(self, loaded: Loaded) -> None:
        skipped = self.state.skipped
        skipped |= loaded.failures
        if len(skipped) > MAX_UNREADABLE_SHARE * len(self.inputs):
            first = [f"\n  {self.inputs.ids[row]!r}: {skipped[row]}" for row in list(skipped)[:10]]
            raise FaultfirstError(
                f"More than {MAX_UNREADABLE_SHARE:.0%} of the {len(self.inputs):,} images in "
                f"{self.inputs.source} are unreadable ({len(skipped):,} so far), which points to "
                f"a broken copy. Copy them again, or remove them:{''.join(first)}"
            )


def _take(items: Items, chosen: Ints) -> Items:
    if len(chosen) == len(items):
        return items
    return items[chosen] if isinstance(items, np.ndarray) else [items[index] for index in chosen]


def _compacted(values: Floats, kept: Ints) -> Floats:
    """`values[kept]`, in place, since embeddings may fill most of the memory."""
    for start in range(0, len(kept), 1024):
        some = kept[start : start + 1024]
        values[start : start + len(some)] = values[some]
    return values[: len(kept)]


def _progress_bar(total: int, title: str) -> Any:
    """In a log file it is redrawn rarely. In Python it shows only in a terminal or notebook."""
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    is_quiet = log.level > logging.INFO or not (is_watched or log.isEnabledFor(logging.INFO))
    pause = 0.2 if is_watched else 10
    return tqdm(
        total=total, desc=title, unit=" inputs", delay=1, mininterval=pause, disable=is_quiet
    )
