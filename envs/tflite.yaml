# The TFLite interpreter.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4.6
  - pip
  - pip:
      - ai-edge-litert==2.4.1
