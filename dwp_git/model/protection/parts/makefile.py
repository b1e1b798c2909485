"""Reading a Makefile's rules and variables, and copying those of a check into another version.

A key is a target's name, or `$` and a variable's name.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from dwp_git.model.protection.names import is_test

DEFAULT_GOAL = "$.DEFAULT_GOAL"

_LINES = r"(?:\\\n|[^\n])*\n?"
_BLOCK = re.compile(
    rf"(?:(?:export|override) +)*define +(?P<defined>[^\s=:]+).*?^endef{_LINES}"
    r"|(?P<prefix>(?:(?:export|override) +)*) *(?P<variable>[^\s:=#?+!]+)[ \t]*(?:[?+!]|:{0,3})="
    rf"(?P<value>{_LINES})"
    r"|(?!(?:ifn?eq|ifn?def|else|-?s?include|export|\$\(\w+ )\b)"
    rf"(?P<targets>[^\t\n#:=][^\n#:=]*)::?(?P<rest>{_LINES})"
    rf"(?P<recipe>(?:(?:[ ]*(?:#[^\n]*)?\n)*\t{_LINES})*)"
    rf"|(?=.){_LINES}",
    re.S | re.M,
)
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}:]")
# These change how every recipe runs, whichever target was asked for.
_GLOBAL = re.compile(
    r"\$(SHELL|PATH|(GNU)?MAKEFLAGS|MAKE|\.[A-Z_]+)|\.(IGNORE|ONESHELL|DEFAULT|POSIX|EXPORT\w+)"
)
_BUILD_INPUT = re.compile(r"[\w./][\w./-]*\.(c|cc|cpp|h|hpp|o|a|go|rs|java)|-[lIL][\w./-]+|\\")
_DEEPEST_EXPANSION = 5
_LONGEST_EXPANSION = 100_000


class Block(NamedTuple):
    text: str
    keys: tuple[str, ...] = ()  # none for a comment or a directive
    value: str = ""  # of a variable, or a rule's prerequisites
    recipe: str = ""
    exported: bool = False


def blocks_of(text: str) -> list[Block]:
    blocks = []
    for found in _BLOCK.finditer(text):
        if name := found["defined"] or found["variable"]:
            value = (found["value"] or "").replace("\\\n", " ").partition("#")[0].strip()
            blocks.append(Block(found[0], (f"${name}",), value, "", bool(found["prefix"])))
        elif found["targets"]:
            needs, _, inline = found["rest"].replace("\\\n", " ").partition(";")
            recipe = re.sub(r"^[ \t]*[@+-]*", "", inline + found["recipe"], flags=re.M)
            targets = tuple(found["targets"].split())
            blocks.append(Block(found[0], targets, needs.partition("#")[0], recipe))
        else:
            blocks.append(Block(found[0]))
    return blocks


class Makefile:
    def __init__(self, text: str):
        self.blocks = blocks_of(text.replace("\r\n", "\n"))
        self.values: dict[str, str] = {}
        for block in self.blocks:
            for key in (key for key in block.keys if key[0] == "$"):
                earlier = self.values.get(key[1:], "") if "+=" in block.text else ""
                self.values[key[1:]] = f"{earlier} {block.value}".strip()

    @property
    def default_goal(self) -> str:
        targets = (key for block in self.blocks for key in block.keys if key[0] not in "$.%")
        return self.values.get(".DEFAULT_GOAL") or next(targets, "")

    def rules(self, target: str) -> list[Block]:
        """Returns the target's rules, and for one without a recipe the patterns that fit it."""
        own = [block for block in self.blocks if target in block.keys]
        return own if any(block.recipe.strip() for block in own) else own + self._patterns(target)

    def _patterns(self, target: str) -> list[Block]:
        return [
            block._replace(value="", recipe=block.recipe.replace("$*", stem[1]))
            for block in self.blocks
            for key in block.keys
            if key.count("%") == 1
            and (stem := re.fullmatch(re.escape(key).replace("%", "(.+)"), target))
        ]

    @property
    def phony(self) -> set[str]:
        rules = (block for block in self.blocks if ".PHONY" in block.keys)
        return {name for rule in rules for name in self.expand(rule.value).split()}

    def expand(self, text: str) -> str:
        values = {"MAKE": "make"} | self.values
        for _ in range(_DEEPEST_EXPANSION):
            text = re.sub(r"\$[({]([\w.-]+)[)}]", lambda found: values.get(found[1], ""), text)
            text = text[:_LONGEST_EXPANSION]
        return text.replace("$$", "$")

    def variables(self, text: str) -> set[str]:
        """Returns the keys of the variables that `text` uses, directly or through others."""
        found: set[str] = set()
        waiting = [text]
        while waiting:
            for name in set(_REFERENCE.findall(waiting.pop())) - found:
                found.add(name)
                waiting.append(self.values.get(name, ""))
        return {f"${name}" for name in found}


def includes_of(text: str) -> list[str]:
    lines = re.findall(r"^[-s]?include +([^\n#]+)", text, re.M)
    return [word for line in lines for word in line.split()]


def splice(base: str, source: str, keys: Collection[str]) -> str:
    mine, theirs = blocks_of(base), blocks_of(source)
    if _directives(mine) != _directives(theirs):
        return source  # a condition or an include can change the meaning of any rule
    if DEFAULT_GOAL in keys and Makefile(base).default_goal != Makefile(source).default_goal:
        return source
    texts = [block.text for block in mine]
    guarded = {
        key
        for block in (*mine, *theirs)
        for key in block.keys
        if key in keys or block.exported or _GLOBAL.fullmatch(key)
    }
    for key in sorted(guarded):
        places = [place for place, block in enumerate(mine) if key in block.keys]
        wanted = [block.text.removesuffix("\n") + "\n" for block in theirs if key in block.keys]
        if _alike("".join(mine[place].text for place in places), "".join(wanted)):
            continue
        for place in places:
            texts[place] = wanted.pop(0) if wanted else ""
        texts += ["\n", *wanted]
    # Make skips a target that is not phony if a file or a folder has its name.
    if lost := (Makefile(source).phony - Makefile(base).phony).intersection(keys):
        texts.append(f"\n.PHONY: {' '.join(sorted(lost))}\n")
    return "".join(texts)


def _directives(blocks: list[Block]) -> list[str]:
    lines = (block.text.strip() for block in blocks if not block.keys)
    return [line for line in lines if line and not line.startswith("#")]


def _alike(one: str, other: str) -> bool:
    """Returns whether two rules or variables differ only in the product's sources and libraries."""

    def outline(text: str) -> list[list[str]]:
        lines = (line.split() for line in text.replace("\\\n", " ").splitlines())
        return [
            [word for word in line if is_test(word) or not _BUILD_INPUT.fullmatch(word)]
            for line in lines
            if line
        ]

    return outline(one) == outline(other)
