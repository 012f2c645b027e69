"""Says which of a job's cases lack a current record."""

import functools
from collections.abc import Sequence

from matmark.measure.group import Group
from matmark.planning.job import PlacedJob
from matmark.records.case import Case
from matmark.records.record import BAD_STATUSES, Record
from matmark.records.store import Snapshot, Store
from matmark.suites.catalog import SUITES


class PendingCases:
    """Compares jobs with the store, reading each folder once."""

    def __init__(self, store: Store) -> None:
        self._read = functools.cache(store.read_suite)

    def stored(self, job: PlacedJob) -> Snapshot:
        return self._read(job.run, job.label, job.suite)

    def record(self, job: PlacedJob, case: Case) -> Record | None:
        return self.stored(job).newest.get((job.run, job.label, case.key))

    def _is_stale(self, job: PlacedJob, case: Case) -> bool:
        record = self.record(job, case)
        if job.request.forced or record is None or not job.is_current(record, case):
            return True
        if self.stored(job).has_later_version(job.run, job.label, case):
            return True  # an edit was undone, and the figures show the version measured last
        return SUITES[job.suite].is_outdated(job.request, job.device, record)

    def _of_group(self, job: PlacedJob, group: Group) -> list[Case]:
        stale = [case for case in group.cases if self._is_stale(job, case)]
        # After a search or an edit, xgemm and its peers are timed together again; a mere retry goes alone.
        earlier = (self.record(job, case) for case in stale if case.parameters_from)
        return group.cases if any(not record or record.status not in BAD_STATUSES for record in earlier) else stale

    def of(self, job: PlacedJob) -> list[Group]:
        groups = (group.only(self._of_group(job, group)) for group in job.groups())
        return [group for group in groups if group.cases]

    def due(self, jobs: Sequence[PlacedJob]) -> list[PlacedJob]:
        """Those that have to run. A search may change the parameters, so its benchmark must look again afterwards."""
        busy = {(job.label, job.suite, job.wildcards) for job in jobs if self.of(job)}
        return [
            job
            for job in jobs
            if any((job.label, suite, job.wildcards) in busy for suite in (job.suite, SUITES[job.suite].after))
        ]
