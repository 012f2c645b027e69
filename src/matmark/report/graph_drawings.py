"""Writes the structure of each CUDA graph as GraphViz DOT, and as SVG where `dot` is installed."""

import contextlib
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from matmark.records.record import Record

_SHAPES = {"kernel": "box", "copy": "parallelogram", "memset": "octagon", "host function": "ellipse"}
_DOT_SECONDS = 60


class _Structure(BaseModel):
    nodes: list[str]
    edges: list[tuple[int, int]]


def _quoted(text: str) -> str:
    return '"' + " ".join(text.split()).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def as_dot(record: Record) -> str:
    structure = _Structure.model_validate_json(str(record.facts["graph"]))
    title = f"{record.case.kernel}: a chain of {record.case.problem['chain']} on {record.card.model}"
    lines = [f"label={_quoted(title)}", "labelloc=t", 'fontname="sans-serif"', 'node [fontname="sans-serif"]']
    for number, kind in enumerate(structure.nodes):
        lines.append(f"{number} [label={_quoted(f'{number}: {kind}')}, shape={_SHAPES.get(kind, 'plain')}]")
    lines += [f"{tail} -> {head}" for tail, head in structure.edges]
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def write_graphs(records: Sequence[Record], reports: Path) -> list[Path]:
    files = []
    for record in (each for each in records if each.case.suite == "graphs" and "graph" in each.facts):
        name = re.sub(r"\W", "_", record.case.kernel)
        source = reports / record.run / record.device / f"graph-{name}-{record.case.problem['chain']}.dot"
        with contextlib.suppress(ValidationError):  # an edited record must not stop the tables
            source.parent.mkdir(parents=True, exist_ok=True)
            source.write_text(text := as_dot(record), encoding="utf-8")
            files.append(source)
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                drawn = subprocess.run(
                    ["dot", "-Tsvg"], input=text.encode(), capture_output=True, check=True, timeout=_DOT_SECONDS
                )
                source.with_suffix(".svg").write_bytes(drawn.stdout)
                files.append(source.with_suffix(".svg"))
    return files
