"""The replication of the PriCod study. The workflow's scripts call it; it knows no Snakemake."""
