# The frameworks that the Python tests and the benchmark run against, as small CPU builds.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy
  - pytorch-cpu
  - torchmetrics
  - lightning
  - keras>=3
  - jax
  - jaxlib=*=cpu*
  - py-xgboost=3.*=cpu*
  - lightgbm=*=cpu*
  - scikit-learn
  - pandas
  - polars
  - pyarrow
  - dask-core
  - distributed
  - numba
  - pytest
  - numexpr
  - scikit-image
  - matplotlib-base
  - transformers
  - accelerate
