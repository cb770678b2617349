# Snakemake reads this profile unasked. It turns conda on wherever there is one.
__use_yte__: true
__definitions__:
  - import os
  - import shutil
?if shutil.which("conda") and not os.environ.get("FAULTFIRST_NO_CONDA"):
  software-deployment-method: [conda]
rerun-incomplete: true
show-failed-logs: true
# Jobs are many and short: solving for the best next ones would take longer than they do.
scheduler: greedy
scheduler-subsample: 32
