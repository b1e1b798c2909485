"""Runs git dwp's command lines in forked processes, each with at most one fault injected.

A request is one line of JSON on stdin, and its answer one on stdout. The tool is imported once, so
a command costs little more than its own work. A *point* is a moment just before the process
changes a file, syncs one or starts a program, or halfway through a write.
"""

import builtins
import errno
import gc
import io
import itertools
import json
import os
import pkgutil
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module

_CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.link", "os.symlink"}
_NEEDS_SPACE = {"open", "write", "half-write", "fsync", "os.mkdir", "os.link", "os.symlink"}
_WRITING = os.O_WRONLY | os.O_RDWR
_LIBRARIES = "difflib filelock jsonschema jsonschema_rs psutil pygit2 shutil tempfile tomllib"


class Fault:
    """`kill` ends the process group at point number `at`. From there on, `full` fails writes."""

    def __init__(self, kind, at, trace):
        self.kind, self.at, self.trace = kind, at, trace
        self.numbers = itertools.count()
        self.known = {os.devnull}

    def point(self, what, subject):
        number = next(self.numbers)
        os.write(self.trace, json.dumps(f"{what} {subject}").encode() + b"\n")
        if self.kind == "kill" and number >= self.at:
            os.killpg(0, signal.SIGKILL)
        if self.kind == "full" and number >= self.at and what in _NEEDS_SPACE:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def audit(self, event, arguments):
        if event == "open" and not isinstance(arguments[0], int) and arguments[2] & _WRITING:
            if arguments[0] not in self.known:
                self.point(event, arguments[0])
            if "/locks/" in str(arguments[0]):  # waiting for one opens it again and again
                self.known.add(arguments[0])
        elif event == "subprocess.Popen":
            self.point("run", " ".join(map(str, arguments[1]))[:100])
        elif event in _CHANGES and not _changes_nothing(event, arguments[0]):
            self.point(event, arguments[0])

    def install(self):
        fault, real_open, real_fsync = self, builtins.open, os.fsync

        class File(io.FileIO):
            def write(self, data):
                fault.point("write", self.name)
                half = super().write(data[: len(data) // 2])
                fault.point("half-write", self.name)
                return half + super().write(data[half:])

            def truncate(self, *size):
                fault.point("truncate", self.name)
                return super().truncate(*size)

        def faulty_open(file, mode="r", *arguments, **options):
            if mode in ("wb", "xb", "ab") and not arguments and not options:
                return io.BufferedWriter(File(file, mode[0]))
            return real_open(file, mode, *arguments, **options)

        def faulty_fsync(descriptor):
            fault.point("fsync", descriptor)
            real_fsync(descriptor)

        builtins.open, os.fsync = faulty_open, faulty_fsync
        sys.addaudithook(self.audit)


def _changes_nothing(event, path):
    if event == "os.mkdir":
        return os.path.isdir(path)
    return event == "os.remove" and os.path.isabs(path) and not os.path.lexists(path)


def _carry_out(request):
    import pygit2

    from dwp_git.cli.main import run

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.argv = [os.path.join(os.path.dirname(sys.executable), "git-dwp"), *request["arguments"]]
    # libgit2 reads HOME when it is loaded.
    pygit2.settings.search_path[pygit2.enums.ConfigLevel.GLOBAL] = request["env"].get("HOME", "")
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    new = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
    out, err, trace = (os.open(request[name], new) for name in ("stdout", "stderr", "trace"))
    for source, target in ((os.open(request["stdin"], os.O_RDONLY), 0), (out, 1), (err, 2)):
        os.dup2(source, target)
        os.close(source)
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    if request["fault"] in ("trace", "kill", "full"):
        Fault(request["fault"], request["at"], trace).install()
    return run(request["arguments"])


def _answer(request):
    began = time.monotonic()
    if (child := os.fork()) == 0:
        try:
            os.setsid()
            os._exit(_carry_out(request))
        finally:
            os._exit(99)
    try:
        if request["fault"] == "kill-after":
            time.sleep(request["at"])
            _kill(child)
        _, status = os.waitpid(child, 0)
    except SystemExit:
        _kill(child)
        raise
    return {"code": os.waitstatus_to_exitcode(status), "seconds": time.monotonic() - began}


def _kill(child):
    with suppress(ProcessLookupError, PermissionError):  # not waited for, so the id is its own
        os.killpg(child, signal.SIGKILL)


def serve():
    import dwp_git

    ours = [each.name for each in pkgutil.walk_packages(dwp_git.__path__, "dwp_git.")]
    for name in (*_LIBRARIES.split(), *ours):
        with suppress(ImportError):  # a command that needs it fails with the whole story
            import_module(name)
    gc.freeze()  # a collection in the child would copy every page of memory
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    for line in sys.stdin:
        print(json.dumps(_answer(json.loads(line))), flush=True)


if __name__ == "__main__":
    serve()
