# Noise. imaug is the fork of imgaug that runs on NumPy 2.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4.6
  - pip
  - pip:
      - imaug==0.4.3
      - opencv-python==4.11.0.86
      - opencv-python-headless==4.11.0.86
      - scikit-image==0.26.0
