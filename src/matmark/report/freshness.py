"""Knows whether the tables and figures still show the store. Snakemake would miss a record that is gone."""

import contextlib
import functools
import hashlib
import json
import os
from pathlib import Path

from matmark.locations import PACKAGE, WORK
from matmark.records.store import Store


@functools.cache
def _code() -> bytes:
    files = sorted(path for part in ("records", "report", "suites") for path in (PACKAGE / part).rglob("*.*"))
    return b"".join(path.read_bytes() for path in files if path.suffix in (".py", ".html", ".css", ".js"))


def state(store: Store, stage: str, settings: str) -> str:
    """Changes with the records, and with the code and the settings that present them."""
    return hashlib.sha256(_code() + (store.digest() + (settings if stage == "figures" else "")).encode()).hexdigest()


def _manifest(store: Store, stage: str) -> Path:
    return store.results / WORK.name / f"{stage}.json"


def _read(store: Store, stage: str) -> tuple[str, list[Path]]:
    try:
        manifest = json.loads(_manifest(store, stage).read_text())
        return manifest["state"], [store.results / name for name in manifest["files"]]
    except (OSError, ValueError, KeyError, TypeError):
        return "", []


def is_fresh(store: Store, stage: str, settings: str) -> bool:
    built, files = _read(store, stage)
    return built == state(store, stage, settings) and all(path.exists() for path in files)


def note_built(store: Store, stage: str, built_state: str, files: list[Path]) -> None:
    """Also removes what an earlier build made and this one did not, such as the reports of a deleted run."""
    for leftover in set(_read(store, stage)[1]) - set(files):
        leftover.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # only empty folders go
            os.removedirs(leftover.parent)
    names = [str(path.relative_to(store.results)) for path in files]
    _manifest(store, stage).parent.mkdir(parents=True, exist_ok=True)
    _manifest(store, stage).write_text(json.dumps({"state": built_state, "files": names}))
