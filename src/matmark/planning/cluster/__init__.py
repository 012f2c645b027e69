"""Measuring through Slurm: which allocations to ask for, and what one does on its node."""
