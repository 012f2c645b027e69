"""What the Snakefile calls. It plans only when `all` is wanted, so that `figures` touches no device."""

import contextlib
import secrets
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from matmark.errors import MatmarkError
from matmark.pipeline import freshness
from matmark.pipeline.config_file import read_config
from matmark.pipeline.order import RESULTS, Ledger, Order
from matmark.pipeline.plan import Plan, make_plan
from matmark.pipeline.verdict import judge
from matmark.records.store import Store
from matmark.settings import parse_settings
from matmark.suites.catalog import SUITES
from matmark.tuning import winner

WORK = RESULTS / "work"
_KEEP_LOGS_SECONDS = 30 * 24 * 3600


@contextlib.contextmanager
def _stopping_on_error() -> Iterator[None]:
    """Snakemake would bury the message in a traceback."""
    try:
        yield
    except (MatmarkError, OSError) as error:
        sys.exit(f"matmark: {error}")


class Invocation:
    """One call of Snakemake. Its orders and receipts lie in a folder of its own, so none is ever stale or shared."""

    def __init__(self, workflow: Any, config: Mapping[str, object], root: str) -> None:
        self._workflow = workflow
        self._root = Path(root)
        self._store = Store(RESULTS, self._root / "results")
        self._folder = WORK / f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(3)}"
        self._plan: Plan | None = None
        self._marked = False
        self.shipped = str(self._root / "results")
        with _stopping_on_error():
            config_file = next(
                (path for path in (Path("config.yaml"), self._root / "config.yaml") if path.is_file()), None
            )
            self.settings = parse_settings(read_config(config_file) if config_file else {}, config)
        # With `gpu` scoped to the local machine, this makes jobs take turns here and run in parallel on a cluster.
        workflow.global_resources.setdefault("gpu", 1)

    def _forced_suites(self) -> set[str]:
        dag, stages = self._workflow.dag_settings, {*SUITES, winner.SUITE}
        return stages if dag.forceall else stages & {str(rule) for rule in dag.forcerun}

    def _stem(self, order: Order) -> Path:
        return self._folder / order.label / order.suite / order.name

    def make_plan(self) -> None:
        if self._plan:
            return
        with _stopping_on_error():
            bases = [Path.cwd(), Path(self._workflow.workdir_init)]
            self._plan = make_plan(self.settings, bases, Ledger(self._store), self._forced_suites())
            for old in WORK.glob("2*"):
                if time.time() - old.stat().st_mtime > _KEEP_LOGS_SECONDS:
                    shutil.rmtree(old, ignore_errors=True)
            for order in self._plan.pending:
                self._stem(order).parent.mkdir(parents=True, exist_ok=True)
                Path(f"{self._stem(order)}.json").write_text(order.model_dump_json(), encoding="utf-8")

    def receipts(self) -> list[str]:
        return [f"{self._stem(order)}.done" for order in (self._plan.pending if self._plan else [])]

    def plan_json(self) -> str:
        return self._plan.model_dump_json() if self._plan else ""

    def report_trigger(self) -> str:
        """A file that is rewritten whenever the tables or figures no longer show the store."""
        trigger = WORK / "records-changed"
        with _stopping_on_error():
            if not self._marked and not (trigger.exists() and freshness.is_fresh(self._store, ("tables", "figures"))):
                WORK.mkdir(parents=True, exist_ok=True)
                trigger.write_text(secrets.token_hex())  # Snakemake ignores a newer file with the same content
        self._marked = True
        return str(trigger)

    def show_summary(self) -> None:
        if self._plan:
            print("\n" + judge(self._plan, RESULTS)[0], flush=True)
