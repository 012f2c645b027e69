"""Reads reports in the A5000's format, line by line."""

import math
import re

from matmark.old_logs.printed_tables import NUMBER, STATUS, Table, Unreadable, add, card_of, positive, require_card
from matmark.records.case import Case, Scalar
from matmark.records.precision import MODES
from matmark.records.record import Card, Outcome, Timing
from matmark.report.gemm_text import TRUE_MSE
from matmark.suites.gemm.declaration import ROUTES

_CASE = r"(?P<precision>half|single|double) (?P<size>[1-9][0-9]{0,9}(?:(?:x[1-9][0-9]{0,9}){2})?) (?P<mode>\w+)"
_RESULT = re.compile(rf"(?:# )?{_CASE} (?P<mse>{NUMBER}) (?P<gflops>{NUMBER})", re.IGNORECASE)
_NO_TIME = re.compile(rf"# {_CASE} (?P<status>{STATUS}): (?P<reason>.+)")
_LIKE_A_RESULT = re.compile(
    rf"^\W*(half|single|double)\W+[0-9]|[0-9]\W+({'|'.join(MODES)})\b|\b({'|'.join(MODES)})\W+[0-9]", re.IGNORECASE
)
_HEADING = re.compile(r"results (?:for|on|from|of) (.+?):?|(.+?) results(?: ?\(.*\))?:?", re.IGNORECASE)
_PROSE = re.compile(r".*\b(?:the|my|our|your|are|these|those|some|more|following|here)\b", re.IGNORECASE)
_LAYOUT = re.compile(r"[-=_ ]*|\w+ precision|.*[$%>] .*|# .*", re.IGNORECASE)  # rules, sections, prompts and comments


def _case(found: re.Match[str], on_host: bool) -> Case:
    mode, route = found["mode"].upper(), found["mode"].lower()
    if mode not in MODES and route not in ROUTES:
        raise Unreadable(f"'{found['mode']}' is none of the modes {', '.join(MODES)}")
    sides = dict(zip("mnk", [int(side) for side in found["size"].lower().split("x")] * 3, strict=False))
    return Case.model_validate(
        {
            "suite": "gemm",
            "backend": "host" if on_host else "cuda",
            "kernel": route if route in ROUTES else "numpy" if on_host else "cublas",
            "precision": found["precision"].lower(),
            "problem": {**sides, "mode": "" if route in ROUTES else mode},
        }
    )


class GemmReader:
    def __init__(self, card: Card | None) -> None:
        self.tables: list[Table] = []
        self._given_card, self._card, self._is_new = card, card, True
        self._is_ours = self._next_is_ours = self._has_seen_prose = False

    def _timed(self, found: re.Match[str]) -> Outcome:
        mse, gflops = float(found["mse"]), positive(found["gflops"], "rate")
        case = _case(found, on_host=self._is_ours and math.isnan(mse))  # only NumPy has no PEDANTIC to differ from
        if mse < 0:
            raise Unreadable("its MSE is negative")
        if not math.isfinite(mse) and case.backend != "host":
            return Outcome(case=case, status="wrong", reason=f"the report gives an MSE of {found['mse']}")
        flops = 2 * math.prod(case.shape or ())
        facts: dict[str, Scalar] = {"flops": flops, "gflops": gflops}
        if math.isfinite(mse):
            facts["mse" if self._is_ours else "mse_printed"] = mse
        time_ms = positive(f"{flops / gflops / 1e6:.6g}", "time")
        timing = Timing(median_ms=time_ms, warm_ms=time_ms, clock="published")
        return Outcome(case=case, status="ok", timing=timing, facts=facts)

    def _outcome(self, line: str) -> Outcome | None:
        if found := _NO_TIME.fullmatch(line):
            return Outcome.model_validate({**found.groupdict(), "case": _case(found, on_host=False)})
        if found := _RESULT.fullmatch(line):
            if line.startswith("#") and found["mode"] not in ROUTES:
                raise Unreadable("it is commented out")
            return self._timed(found)
        if _LIKE_A_RESULT.search(line):
            raise Unreadable("expected a precision, a size, a mode, the MSE and GFLOPS, as in `half 32 NORMAL 0 5.9`")
        return None

    def _start(self, card: Card | None) -> None:
        self._card, self._is_new, self._has_seen_prose = card, True, False
        self._is_ours, self._next_is_ours = self._next_is_ours, False

    def read(self, number: int, line: str) -> bool:
        """Whether the line was one of this format's."""
        if line.lstrip("# ").startswith(TRUE_MSE):
            self._is_ours = self._next_is_ours = True
        elif line.upper().startswith("PREC SIZE") and not self._is_new:
            self._start(self._given_card if self._has_seen_prose else self._card)  # the prose may have named another
        elif (ran := re.fullmatch(r"# ran (\w+), not \w+", line)) and not self._is_new:
            self.tables[-1].outcomes[-1].facts["arithmetic"] = ran[1]
        elif line.startswith("# sustained:"):
            pass
        elif outcome := self._outcome(line):
            add(self.tables, require_card(self._card, "`A5000 results:`"), number, outcome, self._is_new)
            self._is_new = self._next_is_ours = self._has_seen_prose = False
        elif heading := _HEADING.fullmatch(line.replace("*", "").lstrip("# ")):
            model = _PROSE.sub("", heading[1] or heading[2], count=1).strip()
            self._start(card_of(model) if model else self._given_card)
        else:
            self._has_seen_prose |= not _LAYOUT.fullmatch(line)
            return False
        return True
