"""Groups a device's GEMM records by the named set that their shapes belong to. A record does not say which."""

from collections.abc import Sequence

from matmark.records.record import Record
from matmark.suites.sizes import named_sets

OTHER_SHAPES = "other shapes"


def by_set(records: Sequence[Record]) -> dict[str, list[Record]]:
    """A set counts if most of its shapes were tried. Squares with the report's operands belong to no group."""
    records = [each for each in records if each.case.operands != "report" or len(set(each.case.shape or ())) > 1]
    tried, groups, named = {each.case.shape for each in records}, {}, set[object]()
    for name, sizes in named_sets().items():
        if 2 * len(tried & (shapes := {size[:3] for size in sizes})) > len(shapes):
            groups[f"set:{name}"] = [each for each in records if each.case.shape in shapes]
            named |= shapes
    others = [each for each in records if each.case.shape not in named]
    return groups | ({OTHER_SHAPES: others} if others else {})
