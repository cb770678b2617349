# The inputs and settings of the rules in ../embeddings.smk.


def embedding_inputs(wildcards):
    if wildcards.perturbation == NATURAL:
        return dataset_file(wildcards.dataset, "inputs.npy")
    return PERTURBED.format(**wildcards) + ".npy"


def encoder_settings(wildcards):
    inputs = SETTINGS["datasets"][wildcards.dataset]["inputs"]
    encoder = SETTINGS["embeddings"][wildcards.embedding][inputs]
    return {"function": find_function("encoder", encoder).address}
