"""What the Snakefile calls. It plans only when `all` is wanted, so that `figures` touches no device."""

import json
import os
import secrets
import shutil
import sys
import threading
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from matmark import bootstrap
from matmark.cluster.slurm import cancel_after_waiting
from matmark.errors import SettingsError
from matmark.jobs.stopping import describe, require_plain_name, require_room, stopping_on_error
from matmark.locations import PAGE, RESULTS, SHIPPED_RESULTS, SUMMARY, WORK, WORKFLOW_ROOT
from matmark.pipeline import freshness
from matmark.pipeline.plan import Circumstances, Plan, make_plan
from matmark.pipeline.selection_check import check_selection
from matmark.pipeline.verdict import allocation_stem, judge, order_stem
from matmark.records.case import Frozen
from matmark.records.store import Store
from matmark.settings import Settings, parse_settings
from matmark.settings.config_file import read_config
from matmark.suites.catalog import SUITES
from matmark.tuning.subject import TUNING

_FETCH_SETTINGS = {"matrices", "mirrors", "cache"}
_STAGES = ("tables", "figures")
_KEEP_LOGS_SECONDS = 30 * 24 * 3600


class Invocation:
    """One call of Snakemake. Its orders and receipts lie in a folder of its own, so none is ever stale or shared."""

    bootstrap = bootstrap.__file__

    def __init__(self, workflow: Any, config: Mapping[str, object]) -> None:
        self._workflow = workflow
        self._store = Store(RESULTS, SHIPPED_RESULTS)
        self._stems: list[Path] = []
        self._checked_freshness = False
        self.folder = WORK / f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(3)}"
        self.is_module = not workflow.modifier.is_main_snakefile()
        # With `gpu` scoped to the local machine, this makes jobs take turns here.
        workflow.global_resources.setdefault("gpu", 1)
        if workflow.is_main_process:  # on a node, the order's file says everything
            with stopping_on_error():
                require_plain_name(Path.cwd(), through_slurm=False)
                require_room(WORK)
                self._settings = self._read_settings(config)

    def _read_settings(self, config: Mapping[str, object]) -> Settings:
        # As a module, the folder's config.yaml belongs to the other workflow.
        files = [] if self.is_module else [Path("config.yaml"), WORKFLOW_ROOT / "config.yaml"]
        file = next((path for path in files if path.is_file()), None)
        # Snakemake makes numbers of what it can, and would store the run 007 as 7.
        written = dict(argument.split("=", 1) for argument in self._workflow.config_settings.config_args or ())
        numbers = {key: written[key] for key in written if isinstance(config.get(key), int | float)}
        return parse_settings(read_config(file) if file else {}, config, numbers)

    def _prepare_executor(self) -> None:
        """A job's card is known only if it runs here, or asks the node that Slurm gave it."""
        workflow, has_targets = self._workflow, bool(self._settings.targets)
        if has_targets and workflow.local_exec and not workflow.dryrun:
            raise SettingsError("targets: these run through Slurm; add --profile profiles/slurm")
        if workflow.non_local_exec and not has_targets:
            raise SettingsError("targets: a cluster run needs at least one; see docs/cluster.md")
        if has_targets:
            for folder in (Path.cwd(), WORKFLOW_ROOT, Path(sys.executable).parent):
                require_plain_name(folder, through_slurm=True)
        if has_targets and not self.is_module:  # Snakemake would pass these to the nodes through a shell
            workflow.config_settings.config_args = None
            workflow.config_settings.configfiles = []

    def _bases(self) -> list[Path]:
        """The working folder, then the shell's, which --directory has left behind."""
        return [Path.cwd(), Path(os.environ.get("PWD", "."))]

    def _circumstances(self) -> Circumstances:
        dag, stages = self._workflow.dag_settings, {*SUITES, TUNING}
        # As a module, the rules' names may have a prefix.
        forced = {
            stage for stage in stages if dag.forceall or stage in {str(rule).split("_")[-1] for rule in dag.forcerun}
        }
        use_conda = "conda" in {str(method) for method in self._workflow.deployment_settings.deployment_method}
        return Circumstances(self._bases(), forced, use_conda)

    def _hand_over(self, stem: Path, content: Frozen) -> None:
        stem.parent.mkdir(parents=True, exist_ok=True)
        stem.with_suffix(".json").write_text(content.model_dump_json(), encoding="utf-8")
        self._stems.append(stem)

    def _only_reports(self) -> bool:
        """--report alone runs no job: it shows what is there."""
        return self._workflow.execution_settings is None and any(word.startswith("--report") for word in sys.argv)

    def _wants_measuring(self) -> bool:
        if self._only_reports():
            return False
        targets = {str(target) for target in self._workflow.dag_settings.targets}
        if self.is_module:  # whatever the other workflow's targets need of ours, they expect it measured
            return not targets or not all(
                target.endswith(("figures", "tables", "fetch", PAGE.name)) for target in targets
            )
        return not targets or bool(targets & {"all", str(SUMMARY)})

    @cached_property
    def _plan(self) -> Plan | None:
        if not self._wants_measuring():
            return None
        with stopping_on_error():
            self._prepare_executor()
            plan = make_plan(self._settings, self._circumstances(), self._store)
            if plan.pending:  # such as that there is no GPU, which must not wait for the summary
                sys.stderr.writelines(f"matmark: {note}\n" for note in plan.notes)
            for old in WORK.glob("2*"):
                if time.time() - old.stat().st_mtime > _KEEP_LOGS_SECONDS:
                    shutil.rmtree(old, ignore_errors=True)
            for order in plan.pending:
                self._hand_over(order_stem(self.folder, order), order)
            for allocation in plan.allocations:
                self._hand_over(allocation_stem(self.folder, allocation), allocation)
            if plan.allocations and not self._workflow.dryrun:
                patience = self.folder.name, self._settings.queue_minutes
                threading.Thread(target=cancel_after_waiting, args=patience, daemon=True).start()
            return plan

    def receipts(self) -> list[str]:
        return [str(stem.with_suffix(".done")) for stem in self._stems] if self._plan else []

    def fetch_json(self) -> str:
        return json.dumps(
            {
                "settings": self._settings.model_dump(mode="json", include=_FETCH_SETTINGS),
                "bases": list(map(str, self._bases())),
            }
        )

    def selection_json(self) -> str:
        return self._settings.selection.model_dump_json()

    def plan_json(self) -> str:
        return self._plan.model_dump_json() if self._plan else ""

    def report_trigger(self) -> str:
        """A file that is rewritten whenever the tables or figures no longer show the store."""
        trigger = WORK / "records-changed"
        if not self._checked_freshness:
            self._checked_freshness = True
            with stopping_on_error():
                if self._only_reports() and not PAGE.exists():
                    raise SettingsError("--report shows what was last built; build the target `figures` first")
                if not (trigger.exists() and freshness.is_fresh(self._store, _STAGES, self.selection_json())):
                    check_selection(self._settings.selection, self._store, self._plan)
                    WORK.mkdir(parents=True, exist_ok=True)
                    trigger.write_text(secrets.token_hex())  # Snakemake ignores a newer file with the same content
        return str(trigger)

    def show_summary(self) -> None:
        if self._plan:
            summary, _ = judge(self._plan, RESULTS, self.folder)
            print("\n" + summary, flush=True)
            SUMMARY.write_text(summary, encoding="utf-8", errors="replace")

    def salvage(self) -> None:
        """After an allocation is lost, Snakemake builds nothing downstream. The other targets deserve their tables."""
        try:
            require_room(WORK)
            if self._settings.targets and not all(Path(receipt).exists() for receipt in self.receipts()):
                from matmark.pipeline import present

                present.build_tables(str(WORK / "tables.log"), self.selection_json())
                present.build_figures(str(WORK / "figures.log"), self.selection_json())
            self.show_summary()
        except OSError as error:
            print(describe(error), file=sys.stderr)
