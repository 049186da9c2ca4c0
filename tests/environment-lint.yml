# The linters and type checkers that Debian lacks. mypy needs NumPy's types.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - stylua=2.5
  - lua-language-server=3.17
  - ruff=0.16
  - mypy=2.3
  - python=3.11
  - numpy
