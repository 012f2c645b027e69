# snakemake --profile profiles/slurm, with `targets` set. See docs/cluster.md.
executor: slurm
jobs: 200
latency-wait: 30 # for a node's files to appear on the login node
slurm-status-command: squeue # works with and without accounting
slurm-no-account: true # for clusters without accounting; a target can still name its `account`
slurm-init-seconds-before-status-checks: 10
