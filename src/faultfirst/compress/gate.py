"""Test the finalists from the safest on, and deliver the last that passes.

Their order was set on other inputs. Each holds a share of the 5% risk, and one that is within the
limit hands all that it holds to the next (the fallback procedure of Wiens, 2003). Until a first
wrong pass, those beyond the limit thus hold at most 5% together, however many there are. And a safe
finalist that is unlucky does not bar the way to bolder ones.
"""

import math
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from faultfirst.compare.decision import ComparisonGate
from faultfirst.compare.findings import RISK, Comparison
from faultfirst.compress import report
from faultfirst.compress.findings import Compression, Tried
from faultfirst.compress.float_model import files_of, remove
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.labels import LabelFile
from faultfirst.core.pool import Pool
from faultfirst.io.files import files_digest
from faultfirst.io.folders import PAGE_FILE, ResultFolder
from faultfirst.io.saved_pool import SavedPool

FINALISTS, SCRIPT = "finalists", "make_model.py"

_ASKING = 2  # Finalists in a round. Their flips are mostly those of the bolder ones too.
_EVIDENCE = 0.6  # That a model with hardly a flip earns, as a share of what one without any does.
_LARGEST_SHARE = 0.95


class CompressionGate(ComparisonGate):
    """Its settings also hold `search`: the finalists' suffix and digests, and what was tried."""

    def __init__(self, saved: SavedPool) -> None:
        super().__init__(replace(saved, command="compress"))
        self._search = saved.settings["search"]
        inputs = self._search["verdict_inputs"]  # Those added later leave the shares as they are.
        self._shares = shares_of_risk(len(self.candidates), self.limit, inputs)
        self._alone = cache(partial(_gate_of_one, saved))

    def conclude(self, pool: Pool) -> Compression:
        results: list[Comparison] = []
        held = 0.0
        for place, share in enumerate(self._shares):
            held += share
            results.append(self._alone(place, held).conclude(_with_one(pool, place)))
            if not self._is_within(results[-1]):
                held = 0.0
        standings = [result.candidates[0] for result in results]
        words = [own.verdict for own in standings]
        best = max((x for x, word in enumerate(words) if word == "pass"), default=-1)
        asking = results[best + 1 :]
        if words[best + 1 : best + 2] == ["undecided"]:  # A safer one's share may decide it.
            asking[:0] = [each for each in results[: best + 1] if not self._is_within(each)][-1:]
        asking = [each for each in asking if each.to_label]
        to_label = list(dict.fromkeys(x for each in asking[:_ASKING] for x in each.to_label))
        needed = max((each.labels_needed for each in asking), default=0)
        found: dict[str, Any] = {
            "verdict": "pass" if best >= 0 else "fail" if {*words} == {"fail"} else "undecided",
            "verdicts": {own.name: own.verdict for own in standings},
            "recommended": standings[best].name if best >= 0 else None,
            "is_settled": not to_label,
            "candidates": standings,
            "to_label": to_label,
            "labels_needed": max(needed, len(to_label)),
        }
        return Compression(
            **vars(results[0]) | found,
            model=None,
            script=None,
            steering_inputs=self._search["steering_inputs"],
            tried=[Tried(**each) for each in self._search["tried"]],
            refused=self._search["refused"],
        )

    def _is_within(self, alone: Comparison) -> bool:
        """By its change. A harmed class or a doubt does not keep it from handing its share on."""
        return self.criterion.verdict(alone.candidates[0].change) == "pass"

    def pages(self, result: Comparison) -> dict[str, str]:
        assert isinstance(result, Compression)
        return {PAGE_FILE: report.page(result)}

    def write(
        self,
        folder: ResultFolder,
        staging: Path,
        pool: Pool,
        files: Sequence[LabelFile],
        result: Comparison,
        *,
        asks: bool = True,
    ) -> Comparison:
        """A corrected label can also take a pass away."""
        assert isinstance(result, Compression)
        model, name = folder.path / f"model{self._search['suffix']}", result.recommended
        digest = self._search["digests"].get(name)
        if model.exists() and _digest(model) != digest:
            check_is_delivered(model, self._search["digests"].values())
            remove(model)
            remove(folder.path / SCRIPT)
        if name is not None:
            result = replace(result, model=str(model), script=str(folder.path / SCRIPT))
            if not model.exists():
                self._deliver(folder.path / FINALISTS / f"{name}{model.suffix}", digest, staging)
        return super().write(folder, staging, pool, files, result, asks=asks)

    def _deliver(self, finalist: Path, digest: str, staging: Path) -> None:
        if not finalist.exists() or _digest(finalist) != digest:
            raise FaultfirstError(
                f"{finalist} has changed since it was measured. Run faultfirst compress again."
            )
        copy: Any = shutil.copytree if finalist.is_dir() else shutil.copyfile
        copy(finalist, staging / f"model{finalist.suffix}")
        shutil.copyfile(finalist.with_suffix(".py"), staging / SCRIPT)
        for name in self._search["side_files"]:
            if not (finalist.parents[1] / name).exists():
                shutil.copyfile(finalist.with_name(name), staging / name)


def shares_of_risk(finalists: int, max_drop: float, inputs: int) -> list[float]:
    """Even ones, unless the inputs are so few that the safest could not pass on such a share."""
    if finalists == 1:
        return [1.0]
    needed = math.exp(-_EVIDENCE * max_drop * inputs) / RISK
    first = min(max(needed, 1 / finalists), _LARGEST_SHARE)
    return [first, *[(1 - first) / (finalists - 1)] * (finalists - 1)]


def check_is_delivered(model: Path, digests: Any) -> None:
    if model.exists() and _digest(model) not in digests:
        raise FaultfirstError(
            f"{model} was not written by `faultfirst compress`, and would be lost. Move it, or "
            "give another --out."
        )


def _digest(model: Path) -> str:
    return files_digest(files_of(model))


def _with_one(pool: Pool, place: int) -> Pool:
    return replace(pool, outputs=(pool.outputs[place], *pool.with_role("original")))


def _gate_of_one(saved: SavedPool, place: int, share: float) -> ComparisonGate:
    settings = saved.settings | {"measures": [saved.settings["measures"][place]]}
    return ComparisonGate(SavedPool("compare", _with_one(saved.pool, place), settings), share)
