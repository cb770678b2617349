# The inputs and settings of the rules in ../predictions.smk.


def prediction_inputs(wildcards):
    dataset = dataset_of(wildcards.network)
    if wildcards.perturbation == NATURAL:
        return network_inputs(dataset)
    return PERTURBED.format(dataset=dataset, perturbation=wildcards.perturbation) + ".npy"


def runtime_settings(wildcards):
    runtime, options = {
        "original": ("keras", {}),
        "tflite": ("tflite", {}),
        "coreml": ("coreml.loading", {"runtime": SETTINGS["coreml_runtime"]}),
    }[wildcards.format]
    return {"function": f"faultfirst.runtimes.{runtime}:load", "options": options}
