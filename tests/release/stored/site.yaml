# All that differs between clusters. Edit this file, or name a copy in FAULTFIRST_SITE.
# docs/clusters.md explains each key.
account: null
partitions:
  cpu: null  # null: the cluster's default
  gpu: null  # null: no job asks for a GPU
  macos: null  # null: CoreML jobs run on `cpu`, with the portable runtime
scratch: null  # for jobs' temporary files; null: each node's TMPDIR

# For profiles/generic alone. These suit PBS Pro.
commands:
  submit:
    - [qsub, -V, -j, oe, -o, .snakemake/log/]
    - [-l, "ncpus={threads},mem={mem_mb}mb,walltime={walltime}"]
    - [-l, "ngpus={gpus}"]
    - [-q, "{partition}"]
    - [-A, "{account}"]
    - ["{script}"]
  list: [qstat]
  cancel: [qdel]
