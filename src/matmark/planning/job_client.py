"""Hands a rule's work to a server process that outlives the rule, and starts one if there is none."""

import contextlib
import hashlib
import socket
import subprocess
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from matmark.bootstrap import child_command

Servers = tuple[str, int]  # of one call of Snakemake: how their sockets' names start, and its process id
REPORT = "the report"  # the server that is no device's


def _start_server(address: Path, snakemake_id: int) -> None:
    """The socket listens before the server starts, so there is nothing to wait for."""
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        address.chmod(0o600)
        listener.listen()
        command = child_command("matmark.planning.job_server", str(listener.fileno()), str(snakemake_id))
        subprocess.Popen(command, pass_fds=[listener.fileno()], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def _connected(address: Path) -> Connection:
    """The server prints to this process's stderr."""
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(address))
        socket.send_fds(client, [b"?"], [sys.stderr.fileno()])
        if not client.recv(1):
            raise ConnectionResetError("the process that measures for this run has ended")
        return Connection(client.detach())


def ask(servers: Servers, name: str, task: str, *arguments: object) -> Any:
    """Returns what the function `task` of planning/tasks.py does, and exits if it fails."""
    # Under conda, rules may differ in their Python.
    address = Path(servers[0] + hashlib.sha256(f"{name} {sys.prefix!r}".encode()).hexdigest()[:8])
    try:
        connection = None
        with contextlib.suppress(OSError):
            connection = _connected(address)
        if connection is None:
            _start_server(address, servers[1])
            connection = _connected(address)
        with connection:
            connection.send((task, arguments))
            result, problem = connection.recv()
    except (EOFError, ConnectionError):
        problem = "matmark: the job's process was killed; the same command resumes"
    except KeyboardInterrupt:
        problem = "matmark: interrupted; the same command resumes"
    if problem:
        sys.exit(problem)
    return result
