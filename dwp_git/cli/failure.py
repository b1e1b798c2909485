"""The one place where an error becomes text and an exit code."""

import errno
import os
import sys
from contextlib import suppress
lazy import tempfile
lazy import traceback
lazy from shlex import join

import click

from dwp_git import __version__
from dwp_git.cli.output import Line, output, paint
from dwp_git.errors import INTERRUPTED, DwpError, SeveralPlans, WrongUsage

_CLOSED_PIPE = 141
_WAYS_OUT = {
    errno.ENOSPC: "free some space (`git dwp clean` may help) and run the command again",
    errno.EDQUOT: "free some space (`git dwp clean` may help) and run the command again",
    errno.EACCES: "mend the permissions and run the command again",
    errno.EPERM: "mend the permissions and run the command again",
    errno.EFBIG: "raise the limit on file sizes (`ulimit -f`) and run the command again",
    errno.EMFILE: "raise the limit on open files (`ulimit -n`) and run the command again",
    errno.EROFS: "make the folder writable and run the command again",
}


def report_failure(error: BaseException, arguments: list[str]) -> int:
    if isinstance(error, BrokenPipeError):
        return _CLOSED_PIPE
    if isinstance(error, SystemExit):
        output.flush()
        return error.code if isinstance(error.code, int) else 1
    if isinstance(error, KeyboardInterrupt | click.Abort):
        output.say("\nInterrupted" if sys.stderr.isatty() else "Interrupted")  # past the ^C
        return INTERRUPTED
    known = _as_known(error)
    known.hint = _way_out(known, arguments)
    lines: list[Line] = [(paint("error: ", "red", bold=True), known.message)]
    lines += [f"  {detail}" for detail in known.details]
    if known.hint:
        lines.append((paint("hint: ", "yellow"), known.hint))
    with suppress(OSError):
        output.result({"error": _described(known)}, list)
    if not output.json:
        output.say(*lines)
    return known.exit_code


def _way_out(error: DwpError, arguments: list[str]) -> str | None:
    if isinstance(error, SeveralPlans):
        return f"name one: git dwp --plan {error.details[-1]} {join(arguments)}"
    return output.pasteable(error.hint)


def _misuse(error: click.UsageError, ctx: click.Context) -> str:
    """Rewords click's complaint in the voice of our other errors."""
    command = ctx.command_path
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        return f"{command} needs one of: {', '.join(getattr(ctx.command, 'commands', ()))}"
    if isinstance(error, click.BadParameter) and (param := error.param):
        name = param.opts[0] if isinstance(param, click.Option) else param.human_readable_name
        if isinstance(error, click.MissingParameter):
            return f"{command} needs {name}"
        return f"{name}: {error.message.removesuffix('.')}"
    said = error.format_message().removesuffix(".")
    return said[:1].lower() + said[1:]


def _described(error: DwpError) -> dict[str, object]:
    return {
        "kind": error.kind,
        "exit": error.exit_code,
        "message": error.message,
        "details": error.details,
        "hint": error.hint,
    }


def _as_known(error: BaseException) -> DwpError:
    if isinstance(error, DwpError):
        return error
    if isinstance(error, click.UsageError) and error.ctx:
        hint = f"see how to call it: {error.ctx.command_path} -h"
        return WrongUsage(_misuse(error, error.ctx), hint=hint)
    if isinstance(error, click.ClickException):
        return WrongUsage(error.format_message(), hint="see how to call it: git dwp -h")
    if isinstance(error, MemoryError):
        return DwpError("out of memory", hint="free some, or raise `ulimit -v`, and try again")
    if isinstance(error, FileNotFoundError) and error.filename == "git":
        return DwpError("git is not on PATH", hint="install git 2.39 or newer")
    if isinstance(error, OSError) and error.errno:
        where = f"{error.filename}: " if error.filename else ""
        way_out = _WAYS_OUT.get(error.errno, "remove the obstacle and run the command again")
        return DwpError(f"{where}{error.strerror}", hint=way_out)
    return DwpError(
        f"internal error: {type(error).__name__}: {error}",
        hint=f"this is a bug in git dwp; please report it with {_save_traceback(error)}",
    )


def _save_traceback(error: BaseException) -> str:
    try:
        descriptor, path = tempfile.mkstemp(prefix="git-dwp-", suffix=".log")
        with os.fdopen(descriptor, "w", errors="backslashreplace") as log:
            log.write(f"git-dwp {__version__}, Python {sys.version}\n")
            traceback.print_exception(error, file=log)
    except OSError:
        return "this message"
    return path
