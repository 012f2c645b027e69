"""Finding devices, and driving them through CUDA, OpenCL or the host behind one protocol."""
