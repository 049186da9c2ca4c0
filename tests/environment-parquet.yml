# The library that reads Parquet.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libduckdb>=1.4
