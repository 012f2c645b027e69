# The A5000 report's experiment. It printed double precision at 2048 only; this measures every size.
suites: gemm
kernels: [cublas, numpy]
sustain_seconds: 0
precisions: [half, single, double]
modes: [NORMAL, PEDANTIC, FAST_TF32, FAST_16F, FAST_16BF]
sizes: [32, 512, 1024, 2048, 4096]
