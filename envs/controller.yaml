# Snakemake itself, and the conda with which it builds the rules' environments.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - conda>=24.7.1
  - pip
  - pip:
      - snakemake==9.27.2
      - snakemake-executor-plugin-cluster-generic==1.0.9
      - snakemake-executor-plugin-slurm==2.8.0
