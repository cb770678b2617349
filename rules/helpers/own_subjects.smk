# The inputs and settings of the rules in ../own_subjects.smk.


def own_stem(stem, **names):
    fixed = {"dataset": "{own}", "network": "{own}", "repeat": 0, "perturbation": NATURAL}
    return [stem.format(**fixed, **names) + suffix for suffix in (".npy", ".json")]


def own_settings(wildcards):
    entry = dict(SETTINGS["own_subjects"][wildcards.own])
    pixels = entry.pop("pixels", None)
    return {
        "pixels": pixels,
        "checksums": {role: known_checksum(Path(path)) for role, path in entry.items()},
        "embeddings": SETTINGS["embeddings"],
        "functions": {
            encoder: find_function("encoder", encoder).address
            for encoders in SETTINGS["embeddings"].values()
            for encoder in encoders.values()
        },
    }
