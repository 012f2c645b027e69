# Every setting of the first release, none at its default.
device: cpu
backend: opencl
run: first-release
suites: [limits, gemm, tensor, xgemm, spmv, batched, graphs]
kernels: [fma, numpy, cublas, tiled, xgemm, one_thread_each, einsum, longest_first, ell, scipy_csr, fused, launches]
plugins: [examples/gemm_plugin.py, examples/spmv_plugin.py]
precisions: [half, single]
modes: [NORMAL, FAST_TF32]
sizes: [24, 33x17x9]
matrices: [in/wide.mtx, "generated:powerlaw:0.02"]
mirrors: [https://example.org]
cache: cache
cache_gb: 1
tune_seconds: 1
tune_clblast: true
database: tuning.json
case_seconds: 2
sample_seconds: 0
sustain_seconds: 0.01
hang_seconds: 100
figure_runs: [first-release, published]
figure_devices: ["*"]
figure_matrices: [wide, "generated:*"]
figure_width: 85mm
figure_height: 8in
baseline: [scipy_csr, numpy]
targets: none
queue_minutes: 30
