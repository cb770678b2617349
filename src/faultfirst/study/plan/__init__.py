"""From `config.yaml` to the work to do. It needs only what Snakemake itself installs."""
