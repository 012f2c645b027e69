"""A logger plugin that gives each job one line, where Snakemake's own gives it ten. Its log file still has them all."""

import re
import sys
from logging import LogRecord

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

_ROUTINE_EVENTS = {
    *(LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO, LogEvent.RUN_INFO),
    *(LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED, LogEvent.PROGRESS),
}
_ROUTINE_WORDS = re.compile("Select jobs|Execute |Touching |Building DAG|Assuming |Using shell|Conda env|Reasons:")


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._jobs: list[str] = []
        self._total = 0

    def _lines_of(self, record: LogRecord) -> list[str]:
        fields, event = vars(record), getattr(record, "event", None)
        if event == LogEvent.RUN_INFO:
            self._total = fields["stats"]["total"]
        if event == LogEvent.JOB_INFO:
            words = [fields["rule_name"], *(f"{name}={value}" for name, value in fields["wildcards"].items())]
            self._jobs.append(fields["rule_msg"] or " ".join(words))
            if self.common_settings.dryrun:  # sorted, since Snakemake's order differs from call to call
                return sorted(self._jobs) if len(self._jobs) == self._total else self._jobs[-1:] * (not self._total)
            return [f"[{len(self._jobs)}/{self._total}] {self._jobs[-1]}"]
        if event == LogEvent.RUN_INFO and self.common_settings.dryrun and self.common_settings.quiet:
            return [self.format(record)]
        is_empty = event == LogEvent.SHELLCMD and not fields.get("cmd")
        is_routine = event in _ROUTINE_EVENTS or _ROUTINE_WORDS.match(record.getMessage())
        return [] if is_empty or is_routine else [self.format(record)]

    def emit(self, record: LogRecord) -> None:
        for line in filter(None, [self.format(record)] if self.common_settings.verbose else self._lines_of(record)):
            print(line, file=sys.stdout if self.common_settings.stdout else sys.stderr, flush=True)
