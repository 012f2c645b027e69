"""The input functions and parameters of the rules. They plan only when Snakemake calls them, and write no result."""

import contextlib
import os
import secrets
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from matmark import bootstrap
from matmark.devices.lock import shared_temporary_folder
from matmark.errors import MatmarkError, SettingsError
from matmark.locations import RESULTS, SHIPPED_RESULTS, SUMMARY, WORK, WORKFLOW_ROOT
from matmark.planning.cluster.allocation import Allocation
from matmark.planning.environment import conda_file
from matmark.planning.job import PlacedJob
from matmark.planning.job_client import Servers
from matmark.planning.plan import Plan, Planner
from matmark.planning.selection_check import check_selection
from matmark.planning.snakemake_call import keep_config_from_nodes, read_call, replace_executor
from matmark.planning.stopping import describe, require_plain_name, require_room, stopping_on_error
from matmark.planning.verdict import write_summary
from matmark.records.store import Store
from matmark.report import freshness
from matmark.settings import Settings, parse_settings
from matmark.settings.config_file import read_config, targets_as_written
from matmark.suites.catalog import SUITES
from matmark.user_files import working_folders

InputFunction = Callable[[Any], list[str]]
_CLOCK_SECONDS = 2


@cache  # Snakemake may call an input function more than once
def _note(text: str) -> None:
    print(f"matmark: {text}", file=sys.stderr)


class RuleInputs:
    bootstrap = bootstrap.__file__

    def __init__(self, workflow: Any, config: Mapping[str, object]) -> None:
        self._workflow, self._config, self._store = workflow, config, Store(RESULTS, SHIPPED_RESULTS)
        self._expects_cases, self._awaited = False, list[list[str]]()
        self.servers = str(shared_temporary_folder() / f"matmark-{secrets.token_hex(8)}"), os.getpid()
        self.is_module = Path(workflow.basedir).resolve() != WORKFLOW_ROOT
        self.bases = working_folders()
        with stopping_on_error():
            require_plain_name(Path.cwd(), through_slurm=False)
            require_room(WORK)

    @cached_property
    @stopping_on_error()
    def settings(self) -> Settings:
        # As a module, the folder's config.yaml belongs to the other workflow.
        files = [] if self.is_module else [Path("config.yaml"), WORKFLOW_ROOT / "config.yaml"]
        file = next((path for path in files if path.is_file()), None)
        call = read_call(self._workflow)
        numbers = {
            key: word for key, word in call.config_words.items() if isinstance(self._config.get(key), int | float)
        }
        targets = targets_as_written(self._config, list(map(Path, call.config_files)))
        return parse_settings(read_config(file) if file else {}, self._config, numbers, targets)

    @cached_property
    def _planner(self) -> Planner:
        """A job's card is known only if it runs here, or asks the node that Slurm gave it."""
        call, targets = read_call(self._workflow), self.settings.targets
        if targets and call.executor == "local":
            raise SettingsError("targets: these run through Slurm; add --profile profiles/slurm")
        if call.executor == "remote" and not targets:
            raise SettingsError("targets: a cluster run needs at least one; see docs/cluster.md")
        for folder in (Path.cwd(), WORKFLOW_ROOT, Path(sys.executable).parent) if targets else ():
            require_plain_name(folder, through_slurm=True)
        planner = Planner(self.settings, self.bases, self._store, call)
        if call.executor == "remote":
            from matmark.planning.cluster.executor import watching_executor  # the plugin is slow to import

            replace_executor(self._workflow, "slurm", watching_executor(planner.plan, self.settings.queue_minutes))
            if not self.is_module:  # the other workflow's jobs may need it
                keep_config_from_nodes(self._workflow)
        return planner

    @property
    def plan(self) -> Plan:
        """Empty until a target asks for a suite."""
        return self._planner.plan if "_planner" in vars(self) else Plan(run=self.settings.run)

    @cached_property
    def _now(self) -> list[str]:
        """An input that is newer than every output. Snakemake cannot see what the records lack; this tells it."""
        folder = Path(".snakemake/matmark-due")
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        now = folder.stat().st_mtime
        for file in WORK.rglob("*") if read_call(self._workflow).executor else ():
            with contextlib.suppress(OSError):
                if file.stat().st_mtime > now + _CLOCK_SECONDS:  # from a machine whose clock is ahead
                    os.utime(file, (now - _CLOCK_SECONDS,) * 2)
        return [str(folder)]

    def now(self, _wildcards: Any) -> list[str]:
        return self._now

    def _receipts(self) -> list[str]:
        return [str(job.receipt) for job in self.plan.pending] + [str(each.receipt) for each in self.plan.allocations]

    def _add(self, suites: Iterable[str]) -> list[str]:
        """A report can be made where the device is absent."""
        harmless = [MatmarkError] if read_call(self._workflow).only_shows else []
        with stopping_on_error(), contextlib.suppress(*harmless):
            if self.settings.measure:
                self._planner.add(suites)
        return self._receipts()

    def measured_for(self, *suites: str) -> list[str]:
        """The receipts that a file needs: of those of these suites that the setting `suites` names."""
        named = {name for each in self.settings.suites for name in (each, SUITES[each].after)}
        receipts = self._add(set(suites) & named)
        planned = {job.suite for job in self.plan.jobs if job.groups()} | {job.suite for job in self.plan.cluster_jobs}
        if self.settings.measure and planned.isdisjoint(suites):
            _note(f"the settings ask for no case of {' or '.join(suites)}, so only stored records are shown")
        return receipts

    def measured(self, *suites: str) -> InputFunction:
        """For a target: the receipts of the jobs that these suites still need, by default those of `suites`."""

        def receipts(_wildcards: Any) -> list[str]:
            self._expects_cases = self.settings.measure and not read_call(self._workflow).only_shows
            return self._add(suites or self.settings.suites)

        return receipts

    @stopping_on_error()
    def all_measured(self, _wildcards: Any) -> list[str]:
        """The receipts that the targets have asked for. There are none unless one of them measures."""
        if self._expects_cases and not self.plan.cluster_jobs and not any(job.groups() for job in self.plan.jobs):
            raise SettingsError(
                "nothing to measure: `suites`, `kernels`, `precisions`, `modes` and `operands` share no case"
            )
        if not freshness.is_fresh(self._store, "figures", self.selection()):
            check_selection(self.settings.selection, self._store, self.plan)
        if self.is_module and not self.plan.suites:
            _note(f"`tables` and `figures` measure nothing; a rule that needs measurements depends on {SUMMARY}")
        self._awaited.append(self._receipts())
        return self._receipts()

    def if_stale(self, stage: str) -> InputFunction:
        """Makes the tables or figures be built again when they no longer show the store."""
        return lambda _: [] if freshness.is_fresh(self._store, stage, self.selection()) else self._now

    def selection(self, _wildcards: Any = None) -> str:
        return self.settings.selection.model_dump_json()

    @stopping_on_error()
    def _jobs_on(self, wildcards: Any) -> list[PlacedJob]:
        if jobs := [job for job in self.plan.pending if job.label == wildcards.device]:
            return jobs
        raise SettingsError(f"the files in {WORK} are no targets; ask for a suite, a table or a figure")

    def job(self, wildcards: Any, output: Any) -> tuple[Servers, str]:
        """Where it is carried out, and the job."""
        job = next(job for job in self._jobs_on(wildcards) if str(job.receipt) == output[0])
        return self.servers, job.model_dump_json()

    def _jobs_like(self, suite: str, wildcards: Any) -> list[PlacedJob]:
        return [job for job in self._jobs_on(wildcards) if (job.suite, job.wildcards) == (suite, tuple(wildcards)[1:])]

    def earlier_job(self, suite: str) -> InputFunction:
        """The receipt of that suite's job with the same wildcards, if it has to run."""
        return lambda wildcards: [str(job.receipt) for job in self._jobs_like(suite, wildcards)]

    def priority(self, suite: str) -> Callable[[Any], int]:
        """Keeps the jobs in the planned order. A time depends a little on what the device did before."""

        def jobs_left(wildcards: Any) -> int:
            (job,) = self._jobs_like(suite, wildcards)
            return len(self.plan.pending) - self.plan.pending.index(job)

        return jobs_left

    def for_device(self, wildcards: Any) -> Plan:
        self._jobs_on(wildcards)
        return self.plan

    def may_draw(self, _wildcards: Any) -> bool:
        call = read_call(self._workflow)
        return not (call.until or call.use_conda)

    def with_first_allocation(self, wildcards: Any, output: Any) -> str:
        """The plan, which only one of a fleet's many jobs needs."""
        return self.plan.model_dump_json() if self.allocation(output) == self.plan.allocations[0] else ""

    def environment(self, wildcards: Any) -> str:
        return str(conda_file(with_cuda=self._jobs_on(wildcards)[0].device.has("cuda")))

    def allocation(self, output: Any) -> Allocation:
        return next(each for each in self.plan.allocations if each.receipt.with_suffix(".json") == Path(output[0]))

    def show_summary(self, has_failed: bool = False) -> None:
        """After an allocation is lost, Snakemake builds nothing downstream. The other targets deserve their results.
        And a file target may have added jobs after the rule `records` had read its inputs."""
        try:
            if (has_failed and self.plan.targets) or self._awaited[:1] not in ([], [self._receipts()]):
                from matmark.report.building import build_what_is_stale

                build_what_is_stale(self.selection())
            if self.plan.suites:
                print("\n" + write_summary(self.plan)[0], flush=True)
        except OSError as error:
            print(describe(error), file=sys.stderr)
