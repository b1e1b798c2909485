"""Reading a check or a shell script as the simple commands in it, without running anything."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_OPERATOR = re.compile(r"&&|\|\||\|&?|[<>]+&?|&>+|[;&()\n]")
_PUNCTUATION = "();<>|&\n"
_SUBSTITUTION = re.compile(r"(?:\$|<)\((?!\()([^()]*)\)|`([^`]*)`")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_COMMENT = re.compile(r"""^[ \t]*#.*$|[ \t]#[^'"\n]*$""", re.M)
_KEYWORDS = re.compile(r"[!{}]|if|then|elif|else|fi|while|until|do|done|esac|exec|command")
# Programs that only start another one, each with the words that come before that one's name.
_WRAPPERS = re.compile(
    r"env|time|nice|nohup|npx|bunx|uvx|xargs|xvfb-run|cross-env|c8|nyc|timeout"
    r"|(uv|poetry|pdm|hatch|pipenv|rye|pixi|pipx|coverage) run|(npm|pnpm|yarn|bundle) (exec|dlx)"
)
_OPTIONS_WITH_VALUE = (
    "--with",
    "--group",
    "--extra",
    "--project",
    "--python",
    "--source",
    "-n",
    "-u",
)


class SimpleCommand(NamedTuple):
    """One step of a script: a program with its arguments, between operators such as `&&`."""

    words: tuple[str, ...]  # from the program on, past variables and wrappers such as `uv run`
    folder: str  # where it runs, from the repository's root, as far as `cd` tells
    inputs: tuple[str, ...]  # files that are redirected into it
    captured: bool  # its output goes into a pipe, a file or a substitution
    last: bool  # nothing follows it, so its exit code is the verdict

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0])

    def path(self, word: str) -> str:
        """Returns the path from the repository's root that a word would name."""
        return posixpath.normpath(posixpath.join(self.folder, word))


@lru_cache(maxsize=4096)
def steps_of(script: str, folder: str = ".") -> tuple[SimpleCommand, ...]:
    """Returns the simple commands of `script`, as far as it parses, substitutions included."""
    script = _COMMENT.sub("", script.replace("\r\n", "\n").replace("\\\n", " "))
    inner = ["".join(groups) for groups in _SUBSTITUTION.findall(script)]
    steps = list(_outer_steps(_SUBSTITUTION.sub("$_", script), folder))
    if steps:
        steps[-1] = steps[-1]._replace(last=True)
    folders = dict.fromkeys([folder, *(step.folder for step in steps)])
    substituted = (step for text in inner for at in folders for step in _outer_steps(text, at))
    return (*(step._replace(captured=True) for step in substituted), *steps)


def _outer_steps(script: str, folder: str) -> Iterator[SimpleCommand]:
    words: list[str] = []
    inputs: list[str] = []
    folders, captured = [folder], False
    tokens = iter([*_tokens(script), (";", True)])
    for token, is_operator in tokens:
        if not is_operator:
            words.append(token)
        elif "<" in token or ">" in token:
            target = next(tokens, ("", False))[0]
            of_errors = words[-1:] == ["2"]
            if words[-1:] in (["1"], ["2"]):
                words.pop()
            inputs += [target] if token == "<" else []
            captured |= ">" in token and not of_errors and target not in ("/dev/null", "2")
        else:
            command = _unwrapped(words)
            if command[:1] in (("cd",), ("pushd",)) and command[1:] and "$" not in command[1]:
                folders[-1] = posixpath.normpath(posixpath.join(folders[-1], command[1]))
            elif command:
                piped = token in ("|", "|&")
                yield SimpleCommand(command, folders[-1], tuple(inputs), captured or piped, False)
            if token == "(":
                folders.append(folders[-1])
            elif token == ")" and folders[1:]:
                folders.pop()
            words, inputs, captured = [], [], False


def _tokens(script: str) -> Iterator[tuple[str, bool]]:
    """Yields each word or operator, with whether it is an operator."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        for token in lexer:
            if token and not token.strip(_PUNCTUATION):
                yield from ((operator, True) for operator in _OPERATOR.findall(token))
            else:
                yield token, False
    except ValueError:  # an open quote, which sh will refuse too
        return


def _runs_a_module(python: list[str]) -> bool:
    """Returns whether Python has `-m` among its own options."""
    return bool(re.match(r"(?:-[WX] \S+ |-[^mc\s]\S* )*?-m(?: |$)", " ".join(python[1:])))


def _unwrapped(words: list[str]) -> tuple[str, ...]:
    """Returns a command's words past its keywords, variables and wrappers such as `uv run`."""
    rest, wrapped = list(words), False
    while rest:
        first = rest[0]
        if _KEYWORDS.fullmatch(first) or _ASSIGNMENT.match(first):
            del rest[0]
        elif rest[1:] and _WRAPPERS.fullmatch(" ".join(rest[:2])):
            if rest[2:3] == ["test"]:  # the project's own script, and not the shell's `test`
                break
            rest, wrapped = rest[2:], True
        elif rest[1:] and _WRAPPERS.fullmatch(posixpath.basename(first)):
            rest, wrapped = rest[1:], True
        elif wrapped and re.match(r"-|\d+(\.\d+)?[smh]?$", first):
            del rest[: 2 if first in _OPTIONS_WITH_VALUE else 1]
        elif re.fullmatch(r"(.*/)?(python|pypy)[\d.]*", first) and _runs_a_module(rest):
            module = rest[rest.index("-m") + 1 :]
            if module[:2] != ["coverage", "run"]:
                return (first, "-m", *module)
            rest = module
        else:
            break
    return tuple(rest)
