name: bplab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - emcee>=3.1
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - nbgrader>=0.9.5
  - numpy>=2.0
  - pandas>=2.2
  - scipy>=1.15
  - tqdm>=4.66
  - pip
  - pip:
      - --editable .
