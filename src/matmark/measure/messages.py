"""What a worker tells the runner."""

import re
from dataclasses import dataclass

from matmark.records.record import Outcome

_FOLDERS = re.compile(r"(?<![\w.<>)·])(?:/[^\s/'\":,;()]+)+/")


@dataclass(frozen=True)
class Working:
    """Says whom to blame if nothing more is heard: one case, or with None the operands that all share."""

    index: int | None
    step: str


@dataclass(frozen=True)
class Finished:
    index: int
    outcome: Outcome


def as_reason(text: str) -> str:
    """One line without folders, since people publish records."""
    return " ".join(_FOLDERS.sub("", text).encode(errors="replace").decode().split())[:500]
