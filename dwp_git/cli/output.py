"""The only module that writes to the terminal: results to stdout, all else to stderr."""

import codecs
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO
lazy import shutil
lazy import subprocess
lazy from tempfile import TemporaryFile
lazy from threading import Timer

import click

from dwp_git.cli.render.plan_hints import naming_plan
from dwp_git.notices import Listener
lazy from dwp_git.cli.render.folding import folded
lazy from dwp_git.git.process import Git
lazy from dwp_git.model.views.json_output import as_json
lazy from dwp_git.model.views.markdown import CONTROL

_PROGRESS_AFTER_SECONDS = 1.0


class Styled(str):
    """Text with the colour that it gets on a terminal."""

    style: dict[str, Any]


# A line is plain text, or pieces of which some are `paint`ed.
Line = str | tuple[str, ...]


def harmless(text: str) -> str:
    """Shows control characters instead of letting the terminal obey them."""
    if text.isprintable():
        return text
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, width: int = 200) -> str:
    flat = " ".join(text[: width * 8].split())
    return flat if len(flat) <= width else flat[: width - 3] + "..."


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> Styled:
    styled = Styled(text)
    styled.style = {"fg": colour, "bold": bold or None, "dim": dim or None}
    return styled


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def columns(stream: TextIO) -> int | None:
    """Returns the terminal's width, or None for a pipe or an unknown size."""
    with suppress(OSError):
        return os.get_terminal_size(stream.fileno()).columns or None
    return None


def _coloured(piece: str) -> str:
    plain = harmless(piece)
    return click.style(plain, **piece.style) if isinstance(piece, Styled) else plain


def _rendered(lines: Iterable[Line], stream: TextIO, *, exact: bool = False) -> str:
    pieces = ((line,) if isinstance(line, str) else line for line in lines)
    if has_colour(stream):
        rows = ["".join(map(_coloured, each)) for each in pieces]
    else:
        rows = [harmless("".join(each)) for each in pieces]
    text = "\n".join([*rows, ""])
    width = None if exact else columns(stream)
    if width and max(map(len, click.unstyle(text).split("\n"))) > width:
        text = folded(text, width)
    return text


def _plain(data: Any) -> Any:
    """Returns a typed result as JSON, and one that is JSON already as it is."""
    if not hasattr(data, "_asdict"):
        return data
    return as_json(data)


class Output:
    json = False
    plan: str | None = None  # what a suggested command needs as --plan
    has_board = False  # a run's board shows all progress itself

    def result(
        self,
        data: Any,
        lines: Callable[[], Iterable[Line]],
        *,
        paged: bool = False,
        exact: bool = False,
    ) -> None:
        """Prints `data` as one line of JSON under `--format json`, and otherwise `lines()`.

        A terminal gets them folded to its width, unless they are `exact`: a document that people
        copy.
        """
        if self.json:
            sys.stdout.write(json.dumps(_plain(data), sort_keys=True) + "\n")
        elif paged and sys.stdout.isatty():
            _page([_rendered(lines(), sys.stdout, exact=exact)])
        else:
            sys.stdout.write(_rendered(lines(), sys.stdout, exact=exact))
        sys.stdout.flush()

    def json_with_text(self, data: dict[str, Any], key: str, pieces: Iterable[bytes]) -> None:
        """Prints `data` as one line of JSON, with one more key whose text may be of any length."""
        opening = json.dumps(dict(sorted(data.items())) | {key: ""}).removesuffix('"}')
        sys.stdout.write(opening)
        texts = codecs.iterdecode(pieces, "utf-8", "replace")
        sys.stdout.writelines(json.dumps(text)[1:-1] for text in texts)
        sys.stdout.write('"}\n')
        sys.stdout.flush()

    def verbatim(self, lines: Iterable[bytes], *, paged: bool = True) -> None:
        """Writes a patch or a log: exact bytes to a pipe, and harmless text to a terminal."""
        if sys.stdout.isatty():
            decoded = codecs.iterdecode(lines, "utf-8", "replace")
            texts = (text.replace("\r\n", "\n") for text in decoded)
            (_page if paged else sys.stdout.writelines)(map(harmless, texts))
        else:
            sys.stdout.buffer.writelines(lines)
        sys.stdout.flush()

    def say(self, *lines: Line, exact: bool = False) -> None:
        """Prints commentary to stderr. A failure to do so does not stop the work."""
        with suppress(OSError):
            sys.stderr.write(_rendered(lines, sys.stderr, exact=exact))
            sys.stderr.flush()

    def pasteable[Advice](self, advice: Advice) -> Advice:
        """Returns a hint or a result with `--plan` added to each command that needs it."""
        if self.plan is None:
            return advice
        named: Advice = naming_plan(advice, self.plan)
        return named

    def suggest(self, command: str, label: str = "Next") -> None:
        """Prints the command that a person would run next, unless the output is JSON."""
        if not self.json:
            self.say((f"{label}: ", paint(self.pasteable(command), bold=True)))

    def flush(self) -> None:
        sys.stdout.flush()


output = Output()


def _page(texts: Iterable[str]) -> None:
    """Shows the texts in git's pager, unless they fit on the screen or that cannot start."""
    with TemporaryFile("w+", encoding="utf-8", errors="backslashreplace", newline="") as file:
        height = 0
        for text in texts:
            height += text.count("\n")
            file.write(text)
        file.seek(0)
        fits = height < shutil.get_terminal_size().lines
        if pager := None if fits else Git(os.getcwd()).query("var", "GIT_PAGER"):
            environment = {"LESS": "FRX", "LV": "-c", **os.environ}  # git's own defaults
            if subprocess.run(pager, shell=True, stdin=file, env=environment).returncode != 127:
                return
        shutil.copyfileobj(file, sys.stdout)


def _announce(step: str) -> None:
    if not output.has_board:
        told = one_line(step, (columns(sys.stderr) or 200) - 4).removesuffix("...")
        output.say(paint(f"{capitalised(told)}...", dim=True))


class Commentary(Listener):
    def __init__(self) -> None:
        self._warned: set[str] = set()

    def warning(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            output.say((paint("warning: ", "yellow"), text))

    def info(self, text: str) -> None:
        output.say(text)

    def plan_named(self, name: str) -> None:
        output.plan = name

    @contextmanager
    def working(self, text: str) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        timer = Timer(_PROGRESS_AFTER_SECONDS, _announce, [text])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
