#!/usr/bin/env bash
# imaug asks for both builds of OpenCV. They share their files, and the default one needs libGL.
set -euo pipefail
python -m pip install --quiet --force-reinstall --no-deps opencv-python-headless==4.11.0.86
