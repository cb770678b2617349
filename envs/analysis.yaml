# Datasets, rankers, scores, tables and coverage.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - jinja2=3.1.6
  - lightgbm=4.7.0=cpu*  # On a Mac it brings libomp, which the wheels of it and XGBoost lack.
  - numpy=2.4.6
  - scikit-learn=1.9.1
  - scipy=1.17.1
  - pyyaml=6.0.3
  - tqdm=4.70.1
  - pip
  - pip:
      - chardet==7.8.0
      - gdown==7.0.1
      - gudhi==3.13.0
      - matplotlib==3.11.2
      - openpyxl==3.1.5
      - pandas==3.1.2
      - pillow==13.0.0
      - pyarrow==27.0.0
      - xgboost-cpu==3.2.0; sys_platform == "linux"
      - xgboost==3.2.0; sys_platform != "linux"
