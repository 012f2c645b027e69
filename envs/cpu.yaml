channels:
  - conda-forge
dependencies:
  - python=3.12
  - filelock
  - matplotlib-base
  - numpy
  - nvidia-ml-py
  - pandas
  - pocl
  - psutil
  - pydantic
  - pyopencl
  - pyyaml
  - scipy
  - seaborn-base
  - threadpoolctl
