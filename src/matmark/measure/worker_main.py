"""The worker's side: opens the device, and runs the tasks that arrive until the runner goes away."""

import ctypes
import os
import pkgutil
import resource
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection

from matmark.devices.device import Device
from matmark.measure.worker import TaskDone

_PR_SET_PDEATHSIG = 1


def _die_with(parent: int) -> None:
    """An orphan would go on using the card after its lock is released."""
    if sys.platform == "linux":  # works even while a driver's call holds the interpreter's lock
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def serve(connection: Connection) -> None:
    sys.path[:], info = connection.recv()
    device = Device(info)
    while True:
        task, arguments = connection.recv()
        messages = pkgutil.resolve_name(task)(device, *arguments)
        try:
            while True:
                connection.send(next(messages))
        except StopIteration as end:
            connection.send(TaskDone(fit_for_more=end.value is not False))


if __name__ == "__main__":
    _die_with(int(sys.argv[2]))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the runner's to handle, and is no case's crash
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        os._exit(0)
