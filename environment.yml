# The dependencies themselves are listed in pyproject.toml.
name: rarestrat
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - -e .[test]
