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


def surrogate_of(dataset):
    networks = [name for name in SETTINGS["networks"] if dataset_of(name) == dataset]
    return SETTINGS["datasets"][dataset].get("surrogate", networks[0])


def surrogate_file(wildcards):
    return f"{NETWORK.format(network=surrogate_of(wildcards.dataset), repeat=0)}/original.keras"
