# Conversion to CoreML, and both CoreML runtimes.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4.6
  - pip
  - pip:
      - coremltools==9.0
      - keras==3.16.0
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - tensorflow==2.22.0
