name: bplab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - cma>=4
  - emcee>=3.1
  - ipywidgets>=8.1
  - joblib>=1.3
  - jupyterlab>=4.2
  - latex2mathml>=3.77
  - matplotlib-base>=3.9
  - nbgrader>=0.9.5
  - nh3>=0.2.18
  - numpy>=2.0
  - pandas>=2.2
  - pillow>=10
  - psutil>=5.9
  - scikit-learn>=1.5
  - scipy>=1.17
  - tqdm>=4.66
  - pip
  - pip:
      - --editable .
