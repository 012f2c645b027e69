"""Joins the package to Snakemake: decides which jobs to run, runs one, and judges the whole."""
