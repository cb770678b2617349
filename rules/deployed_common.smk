# The plan of the `deployed` scale, and the functions that its rules call.

from faultfirst.study.deployed.plan import CLEAN, SIDE_STUDIES, Plan, found_in, runnable

PLAN_FILE = ROOT / "resources/deployed.yaml"
PLAN = Plan(PLAN_FILE)
with stopping_plainly():
    FOUND = found_in(SETTINGS["data_dir"], PLAN)
    RUNNABLE = runnable(PLAN, FOUND, SETTINGS["subjects"], logger.warning)
FAMILIES = [name for name in RUNNABLE if name in PLAN.families]
TEST_SETS = sorted({PLAN.test_set(family) for family in FAMILIES})
# Results for each input's content, so that a killed job goes on where it was.
CACHE = f"{WORK}/cache"


wildcard_constraints:
    family=r"[\w.-]+",
    recipe=r"\w+",
    shift=r"\w+",


def inputs_of(wildcards):
    shift = wildcards.get("shift", CLEAN)
    return f"{WORK}/inputs/{PLAN.test_set(wildcards.family)}/{shift}.npz"


def published_of(wildcards):
    return [FOUND[name] for name in PLAN.test_sets[wildcards.test_set]["files"]]


def source_of(wildcards):
    source = PLAN.recipe(wildcards.family, wildcards.recipe).get("source")
    return [FOUND[source]] if source else []


def model_of(wildcards):
    if "saved" in PLAN.recipe(wildcards.family, wildcards.recipe):
        return FOUND[PLAN.test_sets[PLAN.test_set(wildcards.family)]["files"][0]]
    return f"{WORK}/models/{wildcards.family}/{wildcards.recipe}"


def first_outputs_on(wildcards):
    subjects = (subject for family in FAMILIES for subject in PLAN.subjects(family))
    on = (wildcards.test_set, wildcards.shift)
    subject = next(x for x in subjects if (PLAN.test_set(x.family), x.shift) == on)
    return f"{WORK}/outputs/{PLAN.outputs(subject)['compressed']}.npz"


def read_to_rank(wildcards):
    test_set = PLAN.test_set(wildcards.family)
    for subject in PLAN.subjects(wildcards.family):
        yield from (f"{WORK}/outputs/{name}.npz" for name in PLAN.outputs(subject).values())
        yield from (f"{WORK}/{x}/{test_set}/{subject.shift}.npz" for x in ("inputs", "views"))


def making(wildcards):
    recipe = PLAN.recipe(wildcards.family, wildcards.recipe)
    pixels = PLAN.families[wildcards.family].get("pixels")
    return {"pixels": pixels, **{key: recipe.get(key) for key in ("hub", "tool", "pruned")}}


def predicting(wildcards):
    variant = PLAN.recipe(wildcards.family, wildcards.recipe).get("saved")
    saved_as = variant and f"{wildcards.family}/{variant}"
    return {"pixels": making(wildcards)["pixels"], "saved": saved_as, "view": wildcards.view}
