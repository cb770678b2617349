#!/usr/bin/env bash
# CUDA's libraries take gigabytes, so they come only where there is a GPU or FAULTFIRST_GPU is set.
set -euo pipefail
if [ -n "${FAULTFIRST_GPU:-}" ] || nvidia-smi -L >/dev/null 2>&1; then
    python -m pip install --quiet "tensorflow[and-cuda]==2.22.0"
fi
