"""Every suite, by name: each folder beside this file, and those that other packages name as `matmark.suites`."""

import pkgutil
from collections.abc import Iterable
from importlib import metadata

from matmark import suites
from matmark.kernels.declaration import PEER_PREFIXES
from matmark.records.record import Record
from matmark.suites.suite import Suite


def _declared() -> list[Suite]:
    folders = (each.name for each in pkgutil.iter_modules(suites.__path__) if each.ispkg)
    own = [pkgutil.resolve_name(f"matmark.suites.{folder}.declaration:SUITE") for folder in folders]
    return [*own, *(entry.load() for entry in metadata.entry_points(group="matmark.suites"))]


SUITES = {suite.name: suite for suite in sorted(_declared(), key=lambda suite: (suite.position, suite.name))}
KERNELS = list(dict.fromkeys(kernel.name for suite in SUITES.values() for kernel in suite.kernels))
_PEERS = {kernel.name for suite in SUITES.values() for kernel in suite.kernels if kernel.is_peer}


def is_peer(kernel: str) -> bool:
    """A plugin's kernel, or an old log's, is a peer if its name starts like one."""
    return kernel in _PEERS or kernel.startswith(PEER_PREFIXES)


def results_of(records: Iterable[Record]) -> list[Record]:
    """Without a search's trials, and without the records of a suite that is not installed."""
    return [each for each in records if each.case.suite in SUITES and SUITES[each.case.suite].is_result(each)]
