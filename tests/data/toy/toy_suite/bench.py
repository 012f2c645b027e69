import numpy as np

from matmark.devices.backend import upload
from matmark.measure import verify
from matmark.measure.trial import Trial
from matmark.records.precision import PRECISIONS
from toy_suite.declaration import SUITE


class Bench:
    def __init__(self, device):
        self.device, self.facts = device, {}

    def prepare(self, case):
        backend, (_, bind, _) = self.device.backend(case.backend), SUITE.bind(self.device, case)
        values = np.arange(case.problem["length"], dtype=PRECISIONS[case.precision].dtype)
        x, y = upload(backend, values), upload(backend, np.nan * values)
        launch = bind(x, y)

        def check():
            launch()
            verify.exact(backend.read(y), 3 * values)
            return {"rel_error": 0}

        return Trial(backend, launch, check, check, {"flops": len(values)})
