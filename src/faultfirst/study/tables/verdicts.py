"""Each finding of the paper, and whether it holds in this run. Our ranker has no part in it."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import NamedTuple

from faultfirst.study.tables import judges
from faultfirst.study.tables.judges import Verdict, is_best
from faultfirst.study.tables.rankers import ABLATIONS, FUSION_VARIANTS
from faultfirst.study.tables.results import ATTACK, LADDER, NOISE, Results
from faultfirst.study.tables.statistics import INTERVAL_NOTE
from faultfirst.study.tables.table import Table, from_records

_RULE = (
    "The difference is from the strongest rival, or from one half for a share. A claim holds if "
    "its whole interval supports it against every rival, and does not hold if a whole interval "
    f"contradicts it and each network was trained with at least {judges.SEEDS_TO_REFUTE} seeds; "
    "otherwise it is undecided. Rows without a difference are judged on their figures alone."
)


class Claim(NamedTuple):
    question: str
    wording: str
    judge: Callable[[Results], Verdict]


CLAIMS = {
    "deviation": Claim(
        "Premise", "Inputs that deviate more are more often faults", judges.deviation_marks_faults
    ),
    "natural": Claim("RQ1", "PriCod has the best APFD on natural inputs", is_best),
    "significance": Claim("RQ1", "Its lead in PFD is significant", judges.is_significant),
    "cost": Claim(
        "RQ1",
        f"Its time is acceptable, taken as under {judges.ACCEPTABLE_SECONDS // 60} minutes",
        judges.cost_is_acceptable,
    ),
    "ladder": Claim("RQ1", "It is best at every model accuracy", judges.is_best_at_every_accuracy),
    "noise": Claim("RQ2", "It has the best APFD on noisy inputs", partial(is_best, kinds=NOISE)),
    "noise_pfd": Claim(
        "RQ2",
        "It has the best PFD-50 on noisy inputs",
        partial(is_best, kinds=NOISE, metric="pfd50"),
    ),
    "attack": Claim(
        "RQ3", "It has the best APFD on adversarial inputs", partial(is_best, kinds=ATTACK)
    ),
    "attack_pfd": Claim(
        "RQ3",
        "It has the best PFD-50 on adversarial inputs",
        partial(is_best, kinds=ATTACK, metric="pfd50"),
    ),
    "fusion": Claim(
        "RQ4", "Concatenation is the best fusion", partial(is_best, rivals=FUSION_VARIANTS)
    ),
    "both_features": Claim(
        "RQ5", "Deviation and the embedding both contribute", partial(is_best, rivals=ABLATIONS)
    ),
    "deviation_first": Claim(
        "RQ5",
        "Deviation alone beats the embedding alone",
        partial(is_best, leader="pricod_no_embedding", rivals=["pricod_no_deviation"]),
    ),
    "top_ten": Claim(
        "RQ5",
        "Most of the top ten features are deviation features",
        judges.deviation_fills_the_top_ten,
    ),
    "cdf": Claim("RQ5", "CDF is the deviation feature of most cover", judges.cdf_covers_most),
    "uncertainty": Claim(
        "RQ6",
        f"Uncertainty features add little, taken as under {judges.MINOR_GAIN} APFD",
        judges.uncertainty_adds_little,
    ),
}


def verdicts(results: Results) -> Table:
    results = copy(results)
    results.subjects = results.subjects.query("role != 'own'")  # These do not judge the paper.
    records = [{"finding": name, **_judged(claim, results)} for name, claim in CLAIMS.items()]
    return Table(
        title="The paper's findings, and whether they hold here",
        values=from_records(records, ["finding"]),
        subjects=results.of_kind((*judges.PAPERS_NATURAL, *LADDER, *NOISE, *ATTACK)),
        notes=[_RULE, INTERVAL_NOTE],
    )


def _judged(claim: Claim, results: Results) -> dict[str, object]:
    verdict = claim.judge(results)
    return {
        "question": claim.question,
        "claim": claim.wording,
        "verdict": verdict.outcome,
        "here": verdict.evidence,
        **verdict.estimate.columns(),
    }
