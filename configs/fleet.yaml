# A short health check of every card, with no tuning. See docs/cluster.md.
#   ./run snakemake --profile profiles/slurm --configfile configs/fleet.yaml \
#       --config run=driver-580 'targets={fleet: {partition: gpu, hosts: "node[01-40]"}}'
suites: [limits, gemm, spmv]
kernels: [copy, read, fma, cublas, numpy, csr_vector, cusparse_csr, scipy_csr]
precisions: [half, single, double]
modes: NORMAL
sizes: 4096
matrices: generated:fem
tune_seconds: 0
