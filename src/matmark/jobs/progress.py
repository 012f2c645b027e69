"""Shows what a job is doing: a line for each outcome, and a sign of life during long steps."""

import sys
import time
from pathlib import Path

from matmark.records.record import Outcome
from matmark.report.words import rate_text

_QUIET_SECONDS = 10


class Progress:
    def __init__(self, title: str, log: Path | None = None) -> None:
        self._title, self._log = title, log
        self._spoke_at = time.monotonic()

    def say(self, text: str) -> None:
        line = f"{self._title}: {text}"
        print(line, file=sys.stderr, flush=True)
        if self._log:
            with self._log.open("a", encoding="utf-8") as file:
                print(line, file=file)
        self._spoke_at = time.monotonic()

    def step(self, text: str) -> None:
        if time.monotonic() - self._spoke_at > _QUIET_SECONDS:
            self.say(f"{text} ...")

    def outcome(self, counter: str, outcome: Outcome) -> None:
        if outcome.timing:
            result = f"{outcome.timing.median_ms:.4g} ms, {rate_text(outcome)}"
            result += f"; {outcome.facts['decision']}" if "decision" in outcome.facts else ""
        else:
            result = f"{outcome.status} ({outcome.reason})"
        self.say(f"[{counter}] {outcome.case.label}: {result}")
