# For --sdm conda: jobs on a device without CUDA, and the tables and figures.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - filelock=4.2.0
  - h5py=3.16.0
  - jinja2=3.1.6
  - matplotlib-base=3.11.2
  - ml_dtypes=0.5.4
  - numpy=2.5.4
  - nvidia-ml-py=13.595.45
  - pandas=3.0.6
  - pocl-cpu=7.1
  - pooch=1.9.0
  - psutil=7.2.2
  - pydantic=2.14.1
  - pyopencl=2026.1.1
  - pyyaml=6.0.3
  - scikit-learn=1.9.1
  - scipy=1.18.1
  - seaborn-base=0.13.2
  - threadpoolctl=3.7.0
