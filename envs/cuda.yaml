# For --sdm conda: jobs on an NVIDIA card. Needs a driver for CUDA 13.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - cuda-bindings=13.2.0
  - cuda-version=13.2
  - cupy=14.0.1
  - filelock=4.2.0
  - h5py=3.16.0
  - libcublas=13.3.0.5
  - libcusparse=12.7.9.17
  - ml_dtypes=0.5.4
  - numpy=2.4.6
  - nvidia-ml-py=13.595.45
  - ocl-icd-system=1.0.0 # lets PyOpenCL find the driver's OpenCL
  - pip
  - psutil=7.2.2
  - pydantic=2.14.1
  - pyopencl=2026.1.3
  - pyyaml=6.0.3
  - scikit-learn=1.9.1
  - scipy=1.16.3
  - threadpoolctl=3.7.0
  - pip:
      - nvmath-python==1.1.0
