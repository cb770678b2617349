# The quick study, with its CoreML jobs on a Mac. docs/clusters.md describes the same split by hand.
name: study

on:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash -leo pipefail {0}

jobs:
  all-but-coreml:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: ./run all to_mac --omit-from compress_coreml
      # A tar file keeps the times by which Snakemake knows that these are up to date.
      - run: tar --format=posix -cf state.tar results/quick .snakemake/metadata
      - uses: actions/upload-artifact@v4
        with: {name: state, path: state.tar, retention-days: 1}
      - uses: actions/upload-artifact@v4
        with: {name: to_mac, path: results/quick/to_mac.tar, retention-days: 1}

  coreml:
    needs: all-but-coreml
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/download-artifact@v4
        with: {name: to_mac}
      - run: tar -xf to_mac.tar
      - run: ./run from_mac --profile profiles/macos
      - uses: actions/upload-artifact@v4
        with: {name: from_mac, path: results/quick/from_mac.tar, retention-days: 1}

  finish:
    needs: coreml
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/download-artifact@v4
        with: {pattern: "{state,from_mac}", merge-multiple: true}
      - run: tar -xf state.tar
      - run: ./run --config mac_results=from_mac.tar
      - uses: actions/upload-artifact@v4
        with:
          name: results
          path: |
            results/quick
            !results/quick/work
            !results/quick/*.tar
