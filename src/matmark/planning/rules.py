"""The input functions, parameters and handlers of the Snakefile's rules.

They tell Snakemake which jobs a target has to wait for, hand each its work as JSON, and set the exit status.
The same settings, command line and records give the same answers, in whatever order Snakemake asks.
"""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from matmark import bootstrap
from matmark.artifact.recipe import recipe_of
from matmark.errors import MatmarkError, MissingInput, SettingsError
from matmark.locations import RESULTS, SHIPPED_RESULTS, WORK, WORKFLOW_ROOT
from matmark.outputs import freshness
from matmark.outputs.building import build_what_is_stale
from matmark.planning import asked
from matmark.planning.always_due import touch_newest_input
from matmark.planning.cluster.allocation import Allocation, suites_of_allocation
from matmark.planning.environment import conda_file
from matmark.planning.job import ALL_DEVICES, PlacedJob
from matmark.planning.plan import Plan, Planner
from matmark.planning.selection_check import check_selection
from matmark.planning.snakemake_call import (
    Call,
    call_on_success,
    files_of_jobs,
    keep_config_from_nodes,
    read_call,
    replace_executor,
    require_single_options,
    without_others_rules,
)
from matmark.planning.stopping import require_plain_name, require_room, stopping_on_error
from matmark.planning.verdict import conclude, judge
from matmark.records.store import Store
from matmark.settings import Settings, parse_settings
from matmark.settings.config_file import read_config, targets_as_written
from matmark.suites.catalog import PROBLEM_FIELDS, SUITES
from matmark.user_files import working_folders

InputFunction = Callable[[Any], list[str]]


@cache  # Snakemake may call an input function more than once
def _note(text: str) -> None:
    print(f"matmark: {text}", file=sys.stderr)


class Rules:
    """What the rules need to know. The Snakefile calls its one instance `plan`."""

    bootstrap = bootstrap.__file__  # a script runs this file first, to find matmark from a conda environment

    def __init__(self, workflow: Any, config: Mapping[str, object]) -> None:
        self._workflow = workflow
        self._config = config
        self._store = Store(RESULTS, SHIPPED_RESULTS, PROBLEM_FIELDS)
        self._jobs_by_output = cache(self._index_jobs)
        self.is_module = Path(workflow.basedir).resolve() != WORKFLOW_ROOT  # of another workflow
        self.bases = working_folders()  # from which a relative path in the settings is tried
        if not self.is_module:  # or else the process is the other workflow's
            bootstrap.collect_garbage_seldom()
        with stopping_on_error():
            require_plain_name(Path.cwd(), through_slurm=False)
            require_room(WORK)
            if not self.is_module:  # or else the command line is the other workflow's
                require_single_options(sys.argv)

    # The inputs of the targets and of the report

    def measured(self, *suites: str) -> InputFunction:
        """For a target that measures these suites, by default those of the settings: its jobs' outputs."""

        @stopping_on_error()
        def done_files(_wildcards: Any) -> list[str]:
            plan = self._plan_with(suites or self.settings.suites)
            # Lost cards need their verdict, even if nothing is left to measure.
            if self.settings.measure and not self._call.only_shows and not plan.lost_cards:
                wanted = self._suites_with(suites or self.settings.suites)
                _require_cases(plan, wanted, named=wanted.intersection(suites))
            self._check_selection(plan)
            return _announced(plan)

        return done_files

    @stopping_on_error()
    def measured_for(self, file: str) -> list[str]:
        """For a table or a figure that is asked for by name: the outputs of the jobs whose cases it shows."""
        shown = asked.suites_shown_in(Path(file))
        chosen = asked.among_chosen(shown, self.settings.suites)
        plan = self._plan_with(chosen)
        was_planned = plan.suites or not chosen
        if shown and self.settings.measure and was_planned and not any(plan.has_cases(suite) for suite in shown):
            _note(f"the settings ask for no case of {' or '.join(shown)}, so only stored records are shown")
        if Path(file).parent.name == "figures":
            self._check_selection(plan)
        return _announced(plan)

    @stopping_on_error()
    def measured_by_call(self, _wildcards: Any) -> list[str]:
        """For `tables`, which measures nothing itself: the outputs of the jobs that the other targets ask for."""
        if self.is_module:  # the other workflow's targets say nothing of ours; `all` then builds the report itself
            return []
        suites_of_named_jobs = {}
        for target in map(os.path.relpath, self._call.targets):
            suite = asked.suite_of_job(target)
            if suite:
                suites_of_named_jobs[target] = suite
        self._check_selection(self._plan_with(suites_of_named_jobs.values()))
        return [*_announced(self._plan_with([])), *suites_of_named_jobs]

    def if_stale(self, stage: str) -> list[str]:
        """Returns an input that has a part of the report built again, if that part no longer shows the store."""
        if freshness.is_fresh(self._store, stage, self.selection()):
            return []
        return self.now()

    def now(self, _wildcards: Any = None) -> list[str]:
        """Returns an input that is newer than every output, so that its rule always runs."""
        return [str(self._newest_input)]

    def selection(self, _wildcards: Any = None) -> str:
        """Returns the settings that shape the figures, as JSON."""
        return self.settings.selection.model_dump_json()

    @stopping_on_error()
    def artifact(self, _wildcards: Any) -> str:
        """Returns what the artifact is packed from, beside the records, as JSON."""
        return recipe_of(self._configs, self.bases).model_dump_json()

    # What a device's self-test and its jobs need

    @stopping_on_error()
    def job(self, _wildcards: Any, output: Any) -> str:
        """Returns the job that has this output, as JSON."""
        (job,) = self._jobs_with_output(str(output[0]))
        return job.model_dump_json()

    @stopping_on_error()
    def jobs_together(self, _wildcards: Any, output: Any) -> list[str]:
        """For a rule that runs on all devices at once: each one's job as JSON, in the order of `tested_devices`."""
        return [job.model_dump_json() for job in self._jobs_with_output(str(output[0]))]

    @stopping_on_error()
    def tested_devices(self, _wildcards: Any) -> list[str]:
        """For a rule that runs on all devices at once: the output of each one's self-test."""
        return [str(WORK / device.card.id / "device.json") for device in self._planner.devices]

    def earlier_job(self, suite: str) -> InputFunction:
        """Returns an input function for the output of that suite's job with the same wildcards, if it has to run."""

        @stopping_on_error()
        def done_files(wildcards: Any) -> list[str]:
            file = _done_file(suite, wildcards)
            if file in self._plan_with([suite]).done_files:
                return [file]
            return []

        return done_files

    def priority(self, suite: str) -> Callable[[Any], int]:
        """Returns a function that gives each of a suite's jobs a priority, which keeps them in the planned order.

        A time depends a little on what the device did before.
        """

        @cache
        def jobs_left_at_each() -> dict[str, int]:
            files = self._plan_with([suite]).done_files
            return {file: len(files) - position for position, file in enumerate(files)}

        @stopping_on_error()
        def jobs_left(wildcards: Any) -> int:
            return jobs_left_at_each().get(_done_file(suite, wildcards), 0)

        return jobs_left

    @stopping_on_error()
    def environment(self, wildcards: Any) -> str:
        """Returns the conda environment for a device's jobs, or for a job on all devices."""
        devices = self._planner.devices if wildcards.device == ALL_DEVICES else [self._planner.device(wildcards.device)]
        return str(conda_file(with_cuda=any(device.has("cuda") for device in devices)))

    @stopping_on_error()
    def device(self, wildcards: Any) -> str:
        """Returns a device as this process sees it, as JSON."""
        return self._planner.device(wildcards.device).model_dump_json()

    @stopping_on_error()
    def whole(self, _wildcards: Any) -> str:
        """Returns the plan of all that this call measures, as JSON."""
        return self._plan_of_call().model_dump_json()

    # What a cluster's allocations need

    @stopping_on_error()
    def allocation(self, output: Any) -> Allocation:
        """Returns the allocation that is written down in this output."""
        for allocation in self._planner.plan(suites_of_allocation(output[0])).allocations:
            if allocation.file == Path(output[0]):
                return allocation
        raise SettingsError(f"{output[0]} is no allocation of these settings; ask for a suite, a table or a figure")

    def with_first_allocation(self, _wildcards: Any, output: Any) -> str:
        """Returns the plan as JSON for its first allocation, and nothing for a fleet's many others.

        The job that gets the plan lists the cases that the call is waiting for, and once is enough.
        """
        plan = self._planner.plan(suites_of_allocation(output[0]))
        if self.allocation(output) == plan.allocations[0]:
            return plan.model_dump_json()
        return ""

    # The verdict

    @stopping_on_error()
    def waited_for(self, _wildcards: Any, input: Any) -> str:
        """Returns the plan that a target with these inputs has to judge, as JSON."""
        return self._plan_within(set(input)).model_dump_json()

    @stopping_on_error()
    def finish(self, has_failed: bool) -> None:
        """Prints the summary after the last job, and exits with 1 if the verdict is that not all is well."""
        plan = self._plan_of_call()
        if has_failed and plan.targets:
            # Snakemake builds nothing after a lost allocation, but the other targets deserve their results.
            build_what_is_stale(self.selection())
        if not plan.suites:
            return
        verdict = conclude(plan)
        print(f"\n{verdict.summary}", flush=True)
        if not verdict.is_well and not has_failed:
            sys.exit(verdict.complaint)

    @stopping_on_error()
    def _finish_as_module(self) -> None:
        """Exits with 1 if not all is well, also where the other workflow asked only for a table or a figure."""
        plan = self._plan_of_call()
        # A good verdict leaves the summary's file alone, or the rules that depend on it would run again.
        if not plan.suites or judge(plan, RESULTS).is_well:
            return
        verdict = conclude(plan)
        print(f"\n{verdict.summary}", flush=True)
        sys.exit(verdict.complaint)

    @cached_property
    @stopping_on_error()
    def settings(self) -> Settings:
        """The settings of config.yaml, --configfile and --config."""
        return parse_settings(*self._configs)

    @cached_property
    def _configs(self) -> list[Mapping[Any, object]]:
        """The settings as they were written, in layers of which the later ones win."""
        defaults: Mapping[Any, object] = {}
        if not self.is_module:  # or else the folder's config.yaml belongs to the other workflow
            for file in (Path("config.yaml"), WORKFLOW_ROOT / "config.yaml"):
                if file.is_file():
                    defaults = read_config(file)
                    break
        numbers_as_typed = {}
        for key, word in self._call.config_words.items():
            if isinstance(self._config.get(key), int | float):
                numbers_as_typed[key] = word
        targets = targets_as_written(self._config, [Path(file) for file in self._call.config_files])
        return [defaults, self._config, numbers_as_typed, targets]

    def _suites_with(self, suites: Iterable[str]) -> set[str]:
        """Returns these suites together with those that the command line asks for, less those that it leaves out."""
        suites = asked.allowed_by(self._call, suites)
        if not self.is_module:  # or else the targets are the other workflow's
            suites |= asked.suites_of_call(self._call, self.settings.suites)
        return suites

    def _plan_with(self, suites: Iterable[str]) -> Plan:
        """Returns the plan for these suites together with those that the command line asks for."""
        suites = self._suites_with(suites)
        if not self.settings.measure or not suites:
            return Plan(run=self.settings.run)
        try:
            return self._planner.plan(suites)
        except MatmarkError as error:
            if isinstance(error, MissingInput) and asked.only_presents(self._call) and self._has_records(suites):
                _note(f"{error}. Nothing can be measured without it, so the run's stored records are shown")
            elif not self._call.only_shows:  # a report can be made where the device is absent
                raise
            return Plan(run=self.settings.run)

    def _has_records(self, suites: Iterable[str]) -> bool:
        run_folder = RESULTS / "runs" / self.settings.run
        return any(any(run_folder.glob(f"*/{suite}/*.jsonl")) for suite in suites)

    def _plan_of_call(self) -> Plan:
        """Returns the plan of the jobs that Snakemake has kept, after --until and --omit-from."""
        return self._plan_within(files_of_jobs(self._workflow))

    def _plan_within(self, files: set[str]) -> Plan:
        """Returns what this call asks for, leaving out the jobs that have to run but are not among `files`."""
        for file in sorted(files):
            if suites_of_allocation(file):
                return self._planner.plan(suites_of_allocation(file)).within(files)
        suites = asked.suites_of_files(files_of_jobs(self._workflow), self.settings.suites)
        suites.update(filter(None, map(asked.suite_of_job, files)))
        return self._plan_with(suites).within(files)

    def _check_selection(self, plan: Plan) -> None:
        if not freshness.is_fresh(self._store, "figures", self.selection()):
            check_selection(self.settings.selection, self._store, plan)

    def _jobs_with_output(self, file: str) -> list[PlacedJob]:
        jobs = self._jobs_by_output(asked.suite_of_job(file))
        if file not in jobs:
            example = f", such as {next(iter(jobs))}" if jobs else ""
            raise SettingsError(f"the settings give no job with the output {file}. They give {len(jobs)}{example}")
        return jobs[file]

    def _index_jobs(self, suite: str | None) -> dict[str, list[PlacedJob]]:
        """Returns a suite's jobs by their outputs, whether or not they have to run. Some share their output."""
        jobs: dict[str, list[PlacedJob]] = {}
        for job in self._plan_with([suite]).jobs if suite else []:
            if job.suite == suite:
                jobs.setdefault(str(job.done_file), []).append(job)
        return jobs

    @cached_property
    def _call(self) -> Call:
        call = read_call(self._workflow)
        if self.is_module:
            return without_others_rules(call, self._workflow)
        return call

    @cached_property
    def _planner(self) -> Planner:
        # A job's card is known only if it runs here, or asks the node that Slurm gave it.
        if self.settings.targets and self._call.executor == "local":
            raise SettingsError("targets: these run through Slurm; add --profile profiles/slurm")
        if self._call.executor == "remote" and not self.settings.targets:
            raise SettingsError("targets: a cluster run needs at least one; see docs/cluster.md")
        if self.settings.targets:
            self._prepare_for_cluster()
        if self.is_module:  # whose own handlers do not run
            call_on_success(self._workflow, self._finish_as_module)
        return Planner(self.settings, self.bases, self._store, self._call)

    def _prepare_for_cluster(self) -> None:
        for folder in (Path.cwd(), WORKFLOW_ROOT, Path(sys.executable).parent):
            require_plain_name(folder, through_slurm=True)
        if self._call.executor != "remote":
            return
        from matmark.planning.cluster.executor import watching_executor  # the plugin is slow to import

        replace_executor(self._workflow, "slurm", watching_executor(self.settings.queue_minutes))
        if not self.is_module:  # the other workflow's jobs may need it
            keep_config_from_nodes(self._workflow)

    @cached_property
    def _newest_input(self) -> Path:
        return touch_newest_input(will_run_jobs=bool(self._call.executor))


def _require_cases(plan: Plan, wanted: set[str], named: set[str]) -> None:
    """Stops a call that would measure nothing of the `wanted` suites. Those that they merely need do not count.

    A suite that is `named` as a target never goes unmeasured in silence, even beside others.
    """
    empty = {suite for suite in wanted if not plan.has_cases(suite)}
    for suite in sorted(empty):
        setting = SUITES[suite].needs_setting
        if setting and (suite in named or wanted == {suite}):
            raise SettingsError(f"nothing to measure: {suite} runs only with the setting `{setting}`")
    if empty == wanted:
        raise SettingsError(
            "nothing to measure: `suites`, `kernels`, `precisions`, `modes` and `operands` share no case"
        )
    for suite in sorted(empty & named):
        _note(f"the settings ask for no case of {suite}")


def _announced(plan: Plan) -> list[str]:
    """Returns the outputs of a plan's jobs, and shows its notes if there are any jobs to run."""
    if plan.pending:
        for note in plan.notes:  # such as that there is no GPU, which must not wait for the summary
            _note(note)
    return plan.done_files


def _done_file(suite: str, wildcards: Any) -> str:
    """Returns the output of a suite's job. The device is the first of its wildcards."""
    device, *others = wildcards
    return f"{WORK.joinpath(device, suite, *others)}.done"
