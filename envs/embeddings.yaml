# Pretrained encoders.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4.6
  - pytorch=2.13.0=cpu*
  - pip
  - pip:
      - huggingface-hub==2.8.0
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - pillow==13.0.0
      - safetensors==0.8.0
      - threadpoolctl==3.8.0
      - tokenizers==0.23.3
      - transformers==5.27.1
