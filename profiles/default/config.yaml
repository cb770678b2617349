# Snakemake reads this profile unasked. It turns conda on wherever there is one.
__use_yte__: true
__definitions__:
  - import argparse, os, re, shutil
  - parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
  - parser.add_argument("-d", "--directory", default=".")
  - directory = os.path.realpath(parser.parse_known_args()[0].directory)
  - cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
?if shutil.which("conda") and not os.environ.get("FAULTFIRST_NO_CONDA"):
  software-deployment-method: [conda]
# Snakemake and conda hand an environment's path to a shell unquoted, so it must be plain.
?if re.search("[^A-Za-z0-9_./+-]", directory) and "SNAKEMAKE_CONDA_PREFIX" not in os.environ:
  conda-prefix: ?f"{cache}/faultfirst/environments/rules"
rerun-incomplete: true
show-failed-logs: true
# Jobs are many and short: solving for the best next ones would take longer than they do.
scheduler: greedy
scheduler-subsample: 32
