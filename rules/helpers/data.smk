# The inputs and settings of the rules in ../data.smk.

from faultfirst.study.plan.sources import locate


@cache
def source_of(dataset):
    return locate(dataset, SETTINGS, ROOT / "resources/sample")


def downloaded_files(wildcards):
    """Only downloads are inputs. A dataset is known by its checksum, so it may be moved."""
    source = source_of(wildcards.dataset)
    return [ancient(str(path)) for path in source.paths] if source.is_download else []


def download_settings(wildcards):
    return SETTINGS["datasets"][wildcards.dataset].get("downloads", {}).get(wildcards.file, {})


def preparation_settings(wildcards):
    source = source_of(wildcards.dataset)
    return {
        "function": f"faultfirst.study.datasets.readers:{source.reader}",
        "checksums": source.checksums,
        "rows": SETTINGS["rows"],
        "seed": seed(wildcards.dataset),
    }


def preparation_context(wildcards):
    needs_all_rows = SETTINGS["rows"] is None and not SETTINGS["accept_subsets"]
    return {
        "paths": [str(path) for path in source_of(wildcards.dataset).paths],
        "least_rows": SETTINGS["datasets"][wildcards.dataset]["full_rows"] * needs_all_rows,
    }
