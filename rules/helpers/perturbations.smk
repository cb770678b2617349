# The inputs and settings of the rules in ../perturbations.smk.


def perturbation_settings(kind):
    def settings(wildcards):
        entry = SETTINGS[f"{kind}s"][wildcards.perturbation]
        return {
            "function": find_function(kind, entry["function"]).address,
            "options": entry.get("settings", {}),
            "seed": seed(wildcards.dataset, wildcards.perturbation),
        }

    return settings


def row_choice_settings(wildcards):
    return {"share": SETTINGS["perturbed_share"], "seed": seed(wildcards.dataset, "changed rows")}


def surrogate_file(wildcards):
    networks = [name for name in SETTINGS["networks"] if dataset_of(name) == wildcards.dataset]
    network = SETTINGS["datasets"][wildcards.dataset].get("surrogate", networks[0])
    return f"{NETWORK.format(network=network, repeat=0)}/original.keras"
