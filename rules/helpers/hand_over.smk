# The inputs and settings of the rules in ../mac.smk, ../prefetch.smk and ../export.smk.

from snakemake.iocontainers import Wildcards

from faultfirst.study.bundle import manifest_of

STUDY_SUBJECTS = [subject for subject in SELECTED if subject.kind != "own"]
REPEATS = range(SETTINGS["training_repeats"])


def coreml_jobs():
    """The wildcards of each prediction that needs a Mac."""
    return [
        Wildcards(fromdict={**vars(subject), "repeat": repeat, "perturbation": perturbation})
        for subject in STUDY_SUBJECTS
        if subject.format == "coreml"
        for repeat in REPEATS
        for perturbation in (NATURAL, subject.perturbation)
    ]


def coreml_inputs(wildcards):
    return distinct(
        [f"{NETWORK.format(**job)}/original.keras", prediction_inputs(job)] for job in coreml_jobs()
    )


def coreml_outputs(wildcards):
    patterns = [*rules.compress_coreml.output, *rules.predict_coreml.output]
    return distinct([str(pattern).format(**job) for pattern in patterns] for job in coreml_jobs())


def encoders_in_use(wildcards):
    used = {
        (SETTINGS["embeddings"][embedding][inputs], inputs)
        for subject in SELECTED
        for embedding in embeddings_of(subject)
        for inputs in kinds_of_input(subject)
    }
    addresses = [(find_function("encoder", name).address, inputs) for name, inputs in sorted(used)]
    return {"encoders": addresses}


def networks_in_use():
    attacked = {subject.dataset for subject in STUDY_SUBJECTS if subject.kind == "attack"}
    return sorted(
        {subject.network for subject in STUDY_SUBJECTS} | set(map(surrogate_of, attacked))
    )


def pretrained_architectures(wildcards):
    networks = [SETTINGS["networks"][name] for name in networks_in_use()]
    return {
        "architectures": [
            (find_function("architecture", network["architecture"]).address, network["options"])
            for network in networks
            if network.get("options", {}).get("pretrained")
        ]
    }


@cache
def environments_in_use():
    """All but the two in which the pretrained models are fetched."""
    needed_if = {
        "analysis": True,
        "coreml": any(subject.format == "coreml" for subject in SELECTED),
        "imgaug": any(subject.kind == "noise" for subject in SELECTED),
        "own_models": any(subject.kind == "own" for subject in SELECTED),
        "tflite": any(subject.format == "tflite" for subject in SELECTED),
    }
    paths = {name: ROOT / f"envs/{name}.yaml" for name, needed in needed_if.items() if needed}
    for name, ranker in SETTINGS["rankers"].items():
        if "conda" in ranker:
            paths[f"ranker_{name}"] = Path(ranker["conda"]).resolve()
    return paths


def downloads_in_use(wildcards):
    datasets = sorted({subject.dataset for subject in STUDY_SUBJECTS})
    return [
        path
        for name in datasets
        for path in downloaded_files(Wildcards(fromdict={"dataset": name}))
    ]


def bundle_files(wildcards):
    return [in_work(name) for name in bundled_files(STUDY_SUBJECTS)]


def bundle_settings(wildcards):
    return manifest_of(SETTINGS, [subject.name for subject in STUDY_SUBJECTS])
