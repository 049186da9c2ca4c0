# The frameworks that the Python tests run against, as small CPU builds.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - numpy
  - pytorch-cpu
  - torchmetrics
  - lightning
  - keras>=3
  - jax
  - jaxlib=*=cpu*
  - py-xgboost-cpu
  - lightgbm=*=cpu*
  - scikit-learn
  - pandas
  - polars
  - pyarrow
  - dask-core
  - distributed
  - numba
  - pytest
  - mypy
  - ruff
