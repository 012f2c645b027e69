from pathlib import Path

from matmark.kernels.declaration import Kernel
from matmark.measure.group import Group
from matmark.suites.suite import Suite


class Scaling(Suite):
    name = "scaling"
    columns = count_columns = ("length",)
    kernels = [Kernel(name="scale", launcher="toy_suite.launcher:bind_scale", precisions=["single", "double"])]
    rule_file = Path(__file__).with_name("scaling.smk")

    def groups(self, request, device):
        problems = [(precision, {"length": length}) for precision in request.precisions for length in (64, 256)]
        return [Group(bench="toy_suite.bench:Bench", cases=self.cases(request, device, *each)) for each in problems]


SUITE = Scaling()
