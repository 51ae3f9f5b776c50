# From the top of a checkout: conda env create -f environment.yml && conda activate mvpipe
name: mvpipe
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  # conda-forge does not have Snakemake, so the libraries all come from pip, as locked.
  - pip:
      - --constraint requirements.lock
      - .
