# embeddings.yaml for a GPU. PyPI's torch and onnxruntime-gpu share the libraries of CUDA 13.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4.6
  - pip
  - pip:
      - huggingface-hub==2.8.0
      - onnx==1.24.0
      - onnxruntime-gpu[cuda,cudnn]==1.32.0
      - pillow==13.0.0
      - safetensors==0.8.0
      - threadpoolctl==3.8.0
      - tokenizers==0.23.3
      - torch==2.13.0
      - transformers==5.27.1
