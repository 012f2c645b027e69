"""Puts an allocation where its node can read it."""

from pathlib import Path

Path(snakemake.output[0]).write_text(snakemake.params.content, encoding="utf-8")
