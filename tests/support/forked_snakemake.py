"""Calls Snakemake in forks of a process that has imported it, since the imports are over half of a short call.

That process never imports matmark or reads a Snakefile, so each call plans afresh, and its jobs start as usual.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.paths import ROOT

COMMAND = [sys.executable, "-m", "snakemake"]
TIMEOUT_SECONDS = 600
# The last three are imported only once a call is under way.
_PRELOADED = ("snakemake.cli", "snakemake.report.html_reporter", "smart_open", "nbformat")


class ForkedSnakemake:
    """Runs one call at a time, in the checkout. It cannot follow variables that Python reads only as it starts."""

    def __init__(self):
        self._server = None

    def run(self, arguments, environment):
        """Returns what `subprocess.run` would, with the output captured as text."""
        if not self._server:
            command = [sys.executable, "-m", __name__]
            self._server = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
            request = {"arguments": arguments, "environment": environment, "stdout": stdout.name, "stderr": stderr.name}
            print(json.dumps(request), file=self._server.stdin, flush=True)
            status = int(self._server.stdout.readline())
            done = subprocess.CompletedProcess([*COMMAND, *arguments], status, stdout.read(), stderr.read())
        if status == -signal.SIGALRM:
            raise subprocess.TimeoutExpired(done.args, TIMEOUT_SECONDS, done.stdout, done.stderr)
        return done

    def close(self):
        if self._server:
            self._server.communicate()


def _redirect(stream, path, mode):
    with Path(path).open(mode) as file:
        os.dup2(file.fileno(), stream.fileno())


def _become_snakemake(arguments, environment, stdout, stderr):
    _redirect(sys.stdin, os.devnull, "r")
    _redirect(sys.stdout, stdout, "a")
    _redirect(sys.stderr, stderr, "a")
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    signal.alarm(TIMEOUT_SECONDS)
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)


def _serve():
    for name in _PRELOADED:
        importlib.import_module(name)
    gc.freeze()  # or each fork's collector would walk all those modules, and so copy their memory
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            _become_snakemake(**json.loads(line))
            return
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


if __name__ == "__main__":
    _serve()
