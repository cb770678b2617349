# The inputs and settings of the rules in ../networks.smk.


def network_inputs(dataset):
    is_text = SETTINGS["datasets"][dataset]["inputs"] == "texts"
    return dataset_file(dataset, "tokens.npy" if is_text else "inputs.npy")


def training_files(wildcards):
    dataset = dataset_of(wildcards.network)
    return {
        "inputs": network_inputs(dataset),
        "labels": dataset_file(dataset, "training_labels.npy"),
        "dataset": dataset_file(dataset, "dataset.json"),
    }


def training_settings(wildcards):
    network = {"options": {}, **SETTINGS["training"], **SETTINGS["networks"][wildcards.network]}
    function = find_function("architecture", network["architecture"]).address
    for key in ("dataset", "architecture", "formats"):
        network.pop(key, None)
    run_name = "ladder" if "stop_at_accuracy" in network else wildcards.network
    network["seed"] = seed(run_name, wildcards.repeat)
    return {"function": function, "training": network}
