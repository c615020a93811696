"""Runs `ralph-mem` in a fork of a process that has already imported it, which saves most of each call's time.

The command still has a process, streams, folder and environment of its own.
"""

import contextlib
import importlib
import json
import os
import pkgutil
import socket
import subprocess
import sys
import tempfile
import time
import traceback

import ralph_mem
from ralph_mem.__main__ import main

_NEEDS_AN_EXTRA = ("ralph_mem.mcp", "ralph_mem.recall.semantic")


class ForkServer:
    def __init__(self):
        self._socket, theirs = socket.socketpair()
        command = [sys.executable, "-P", __file__, str(theirs.fileno())]
        self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL)
        theirs.close()

    def run(self, command, stdin, cwd, env):
        with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            request.write(json.dumps([list(map(os.fsdecode, command)), os.fspath(cwd), env]).encode())
            given.write(stdin)
            request.seek(0)
            given.seek(0)
            reader, writer = os.pipe()
            socket.send_fds(self._socket, [b"."], [given.fileno(), writer, errors.fileno(), request.fileno()])
            os.close(writer)
            with open(reader, "rb") as pipe:
                output = pipe.read()
            status = int(self._socket.recv(16))
            errors.seek(0)
            return subprocess.CompletedProcess(command, status, output, errors.read())


def serve(connection):
    for module in pkgutil.walk_packages(ralph_mem.__path__, "ralph_mem."):
        if not module.name.startswith(_NEEDS_AN_EXTRA):
            importlib.import_module(module.name)
    while descriptors := socket.recv_fds(connection, 1, 4)[1]:
        child = os.fork()
        if child == 0:
            connection.close()
            run_command(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        connection.sendall(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])).encode())


def run_command(stdin, stdout, stderr, request):
    status = 1
    try:
        for number, descriptor in enumerate((stdin, stdout, stderr)):
            os.dup2(descriptor, number)
            os.close(descriptor)
        with open(request, "rb") as file:
            sys.argv, cwd, env = json.load(file)
        sys.stdin, sys.stdout = open(0, closefd=False), open(1, "w", closefd=False)  # noqa: SIM115
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        time.tzset()
        main()
    except SystemExit as stop:
        status = stop.code
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
