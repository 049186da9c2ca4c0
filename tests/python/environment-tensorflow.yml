# Keras on TensorFlow, whose pinned libraries conflict with those of environment.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - tensorflow-cpu
  - keras>=3
  - pytest
