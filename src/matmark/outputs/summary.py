"""The few lines that end a run: what was measured, the headline figures, what was not and why, and where to look."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from matmark.outputs.catalog import REPORTS
from matmark.outputs.published_ratios import published_ratios
from matmark.records.case import Case, CaseKey
from matmark.records.layers import Pass
from matmark.records.record import BAD_STATUSES, Card, Record
from matmark.report import findings
from matmark.report.declarations import Line, Topic
from matmark.report.series import RunDevice
from matmark.report.words import counted, listed, one_line, short_model
from matmark.suites.gemm.layers.costs import Costs, PassCost
from matmark.suites.gemm.layers.lines import layer_lines

_MOST_LINES = 15  # for a device, with the lines above and below it
_PAGE = "index.html"
_FOLDERS = ("tables", "figures", "reports")
_NO_TOPIC = Topic("", place=0)


@dataclass
class DeviceResult:
    """What a call has for the cases that it asked of one device."""

    run: str
    label: str
    card: Card
    in_fleet: bool = False
    alarm: str = ""  # that a back end is lost, and what to do
    records: list[Record] = field(default_factory=list)
    passes: list[Pass] = field(default_factory=list)  # the workloads' layers that they stand for
    new: int = 0  # how many of them this call measured
    answered: set[CaseKey] = field(default_factory=set)  # a search's cases too
    missing: list[Case] = field(default_factory=list)
    unreadable: set[str] = field(default_factory=set)

    @property
    def is_complete(self) -> bool:
        """Whether no case is missing, wrong or failed."""
        return not self.missing and not any(record.status in BAD_STATUSES for record in self.records)

    @property
    def is_measured(self) -> bool:
        """Whether it is complete, and the card itself has a time: NumPy's times say nothing of a GPU."""
        if self.in_fleet and any(record.facts.get("short_of_memory") for record in self.records):
            return False  # a fleet's card that lacks memory for the check is not healthy
        own = [record for record in self.records if record.card.id == self.card.id] or self.records
        return self.is_complete and any(record.timing for record in own)


def summarise(devices: list[DeviceResult], problems: list[str], notes: list[str], results: Path) -> str:
    """Returns the summary: alarms and `problems`, a paragraph for each device, `notes`, and the folder to look in."""
    opening = [device.alarm for device in devices if device.alarm]
    opening += problems
    for device in devices:
        opening += [f"Passed over: {problem}" for problem in sorted(device.unreadable)]
    closing = [*notes, *_where_to_look(results)]

    room = max(_MOST_LINES // 2, _MOST_LINES - len(opening) - len(closing))
    costs = _costs_of(devices)
    paragraphs = []
    for device in devices:
        paragraphs += _paragraph(device, costs, room, has_page=(results / _PAGE).is_file())
    return "".join(one_line(line) + "\n" for line in (*opening, *paragraphs, *closing))


def _costs_of(devices: list[DeviceResult]) -> Costs:
    records = []
    passes = {}
    for device in devices:
        if device.passes:
            records += device.records
            passes[device.run, device.label] = device.passes
    return Costs(records, passes)


def _layer_lines(device: DeviceResult, costs: Costs) -> Iterator[Line]:
    """Yields what the device's layers cost. It goes by the model that ran them, and another device by its label."""
    own = RunDevice(device.run, device.label)

    def name_of(cost: PassCost) -> str:
        if cost.device != own:
            return cost.device.device
        return short_model((cost.any_record or device).card.model)

    return layer_lines(costs, own, name_of)


def _where_to_look(results: Path) -> list[str]:
    """Returns a line that names what has been built, or else the records; or no line, if there is neither."""
    places = [f"{folder}/" for folder in _FOLDERS if any((results / folder).glob("*"))]
    if (results / _PAGE).is_file():
        places.insert(0, _PAGE)
    if not places and (results / "runs").is_dir():
        places = ["runs/"]
    if not places:
        return []
    return [f"Look in {results.absolute()}: {listed(places)}."]


def _paragraph(device: DeviceResult, costs: Costs, room: int, has_page: bool) -> list[str]:
    """Returns at most `room` lines. A fleet may have hundreds of cards, so only those with trouble get any."""
    place = ", ".join(filter(None, [device.label, device.card.host, device.card.pci]))
    heading = [f"{device.card.model} ({place}), run '{device.run}'"]
    lines = list(findings.disturbances(device.records))
    if not (device.in_fleet and device.is_measured):
        lines += findings.not_measured(REPORTS, device.records, device.missing, is_brief=True)
    if device.in_fleet and not lines:
        return []
    if not device.in_fleet:
        cases = counted(len(device.records), "case")
        counts = f"{cases}, {device.new} of them new: {findings.tally(device.records)}"
        heading.append(f"  {counts}; cold-cache medians")
        lines += published_ratios(device.records)
        lines += _layer_lines(device, costs)
        lines += findings.headlines(REPORTS, device.records, device.card)
    lines.sort(key=lambda line: line.topic.place)
    lines = _shortened(lines, room - len(heading), has_page)
    return heading + [f"  {line.topic.name:<12}{line.text}" for line in lines]


def _shortened(lines: list[Line], room: int, has_page: bool) -> list[Line]:
    """Returns the lines that there is room for. The page has all that is left out."""
    # Within a topic, the last line goes first.
    expendable = [number for number in reversed(range(len(lines))) if lines[number].topic.worth is not None]
    expendable.sort(key=lambda number: lines[number].topic.worth or 0)
    left_out = expendable[: max(0, len(lines) - room)]
    kept = [line for number, line in enumerate(lines) if number not in left_out]
    if len(kept) <= room:
        return kept
    page = "the page" if has_page else "the page that the target `figures` builds"
    return [*kept[: room - 1], Line(_NO_TOPIC, f"and {len(kept) - room + 1} more lines on {page}")]
