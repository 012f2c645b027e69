"""What the rules' scripts have a server do. A device's server holds its held from one task to the next."""

import contextlib
from importlib import import_module
from pathlib import Path

from matmark.devices.info import DeviceInfo
from matmark.locations import RESULTS
from matmark.measure.progress import Progress
from matmark.planning import tested_device
from matmark.planning.held_device import HeldDevice
from matmark.planning.job import Job
from matmark.planning.plan import Plan
from matmark.planning.verdict import note_what_is_asked, write_summary
from matmark.report import building


class Tasks(contextlib.ExitStack):
    held: HeldDevice | None = None

    def _held(self, device: DeviceInfo, progress: Progress) -> HeldDevice:
        self.held = self.held or self.enter_context(HeldDevice(device, progress.say))
        return self.held

    def self_test(self, label: str, plan_json: str, output: str, log: str) -> None:
        plan, progress = Plan.model_validate_json(plan_json), Progress("self_test", Path(log))
        note_what_is_asked(plan)
        jobs = [job for job in plan.pending if job.label == label]
        backends = {case.backend for job in jobs for group in job.groups() for case in group.cases}
        device = tested_device.as_seen_from_here(label) if jobs[0].environment else jobs[0].device
        device = tested_device.on_working_platform(device)
        device = self._held(device, progress).tested(backends, [job.on(device) for job in jobs], RESULTS)
        if "opencl" in backends and not device.has("opencl"):
            progress.say(device.stacks["opencl"].problem)
        tested_device.save(device, Path(output))

    def measure(self, job_json: str, device_file: str, log: str) -> None:
        job = Job.model_validate_json(job_json).on(DeviceInfo.model_validate_json(Path(device_file).read_bytes()))
        self._held(job.device, Progress(job.suite, Path(log))).carry_out(job, RESULTS, Path(log))

    def import_the_report(self) -> None:
        import_module("matmark.report.page")
        import_module("matmark.report.figures").load_fonts_and_formats()

    build_tables = staticmethod(building.build_tables)
    build_figures = staticmethod(building.build_figures)

    def conclude(self, selection_json: str, plan_json: str) -> tuple[str, bool]:
        building.build_what_is_stale(selection_json)  # if another workflow's rule had them built before the measuring
        return write_summary(Plan.model_validate_json(plan_json))
