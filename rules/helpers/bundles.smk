# Which files a bundle holds.


def embeddings_of(subject):
    """The embeddings that this config's rankers and analyses read."""
    users = [SETTINGS["rankers"][name] for name in rankers_of(subject, SETTINGS)]
    if subject.kind in (NATURAL, "own"):
        users += [SETTINGS["importance"], SETTINGS["coverage"]]
    return sorted({user["embedding"] for user in users if user.get("embedding")})


def bundled_files(subjects):
    """Their names, which are their paths within `work/`."""

    def of_subject(subject, repeat):
        names = {**vars(subject), "repeat": repeat}
        arrays = [
            *row_files(PREDICTION, subject, repeat),
            *row_files(PREDICTION, subject, repeat, format="original"),
        ]
        for embedding in embeddings_of(subject):
            arrays += row_files(EMBEDDING, subject, repeat, embedding=embedding)
        yield from (path.removesuffix("npy") + end for path in arrays for end in ("npy", "json"))
        yield f"{NETWORK.format(**names)}/{subject.format}.json"
        yield dataset_file(subject.dataset, "dataset.json")
        for name in ("training_labels", "ranked_labels", "duplicates", "official_test"):
            yield dataset_file(subject.dataset, f"{name}.npy")
        if subject.perturbation != NATURAL:
            yield dataset_file(subject.dataset, "changed_rows.npy")
            yield PERTURBED.format(**names) + ".json"

    repeats = range(SETTINGS["training_repeats"])
    paths = distinct(of_subject(subject, n) for subject in subjects for n in repeats)
    return [path.removeprefix(in_work("")) for path in paths]


def require_bundled(subjects):
    for subject in subjects:
        if subject.kind == "own":
            continue
        if subject.name not in BUNDLE.subjects:
            raise FaultfirstError(
                f"The bundle {BUNDLE.path} lacks the subject {subject.name}. Narrow `subjects`, or "
                "leave it unset to take all that the bundle has."
            )
        for name in bundled_files([subject]):
            if name not in BUNDLE.files:
                raise FaultfirstError(
                    f"The bundle {BUNDLE.path} lacks {name}, which {subject.name} needs. Keep the "
                    "rankers that read it off that subject, with their `subjects`."
                )
