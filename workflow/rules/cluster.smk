rule target:
    """One Slurm allocation: many of a target's short jobs, one after another on the card that Slurm gives it."""
    input:
        job_file("target", ".json"),
    output:
        job_file("target", ".done"),
    log:
        job_file("target", ".log"),
    conda:
        target_environment
    resources:
        runtime=slurm_resource("runtime"),
        mem_mb=slurm_resource("mem_mb"),
        cpus_per_task=slurm_resource("cpus_per_task"),
        cpus_per_gpu=slurm_resource("cpus_per_gpu"),
        gres=slurm_resource("gres"),
        slurm_partition=slurm_resource("slurm_partition"),
        slurm_account=slurm_resource("slurm_account"),
        constraint=slurm_resource("constraint"),
        qos=slurm_resource("qos"),
        slurm_extra=slurm_resource("slurm_extra"),
    params:
        bootstrap=invocation.bootstrap,
    message:
        "Allocation {wildcards.job} for {wildcards.device}: {resources.runtime} minutes, {resources.mem_mb} MB"
    script:
        "../scripts/allocation.py"
