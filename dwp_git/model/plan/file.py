"""Reading a plan file, and finding all that is wrong with it at once."""

import re
import tomllib

from dwp_git.errors import DwpError
from dwp_git.model.canonical import Json
from dwp_git.model.plan.file_rules import PlanFileRules
from dwp_git.model.plan.surroundings import Surroundings, refuse_oversize, secret_problems
from dwp_git.model.plan.toml_lines import Lines, line_of_deep_key
from dwp_git.model.secrets import Masker
from dwp_git.validation import MOST_PROBLEMS, Problem, all_known, located_problems

_TABLES = ("task", "criterion", "invariant", "limit")
_TOP_LEVEL = (
    "name",
    "goal",
    "generation",
    "delegate",
    "grants",
    "retries",
    "exclusive",
    "shared",
    "generated",
    "protect",
)
_EXAMPLE = "`git dwp template` prints a plan file with every key"


def read_plan_file(text: str, file: str, surroundings: Surroundings) -> Json:
    """Parses and checks a plan file, and returns its tables."""
    plan = _parsed(text, file)
    refuse_oversize(file, plan.get("task"), "touches")
    problems = located_problems("plan-file", plan)
    if all_known(problems):
        problems += PlanFileRules(plan, problems, surroundings).problems()
        problems += secret_problems(plan, surroundings.masker)
    if problems:
        raise _refusal(plan, problems, Lines(text), file, surroundings.masker)
    return plan


def _parsed(text: str, file: str) -> Json:
    if number := line_of_deep_key(text):
        problem = f"{file}:{number}: this key has too many dotted parts for a plan file"
        raise DwpError(problem, hint=_EXAMPLE)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise DwpError(f"{file} is nested too deeply to be a plan file", hint=_EXAMPLE) from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        found = re.match(r"line (\d+), column (\d+)", place)
        lines = text.rstrip().split("\n")
        number = min(int(found[1]), len(lines)) if found else len(lines)
        column = f", at column {found[2]}" if found else ""
        raise DwpError(
            f"{file}:{number}: this is not valid TOML: {cause}{column}",
            hint=_syntax_hint(lines[number - 1]),
        ) from None


def _syntax_hint(line: str) -> str:
    if re.search("[\u2018\u2019\u201c\u201d\u201e\u00ab\u00a0]", line):
        return 'that line has typographic quotes or spaces; TOML needs plain ones, such as "'
    if "\r" in line.rstrip():
        return "its lines end in a bare carriage return; save it with LF or CRLF line ends"
    if line.startswith("```"):
        return "take out the Markdown fence around it"
    if "\\" in line:
        return "for text with a backslash use single quotes, such as gate = 'grep \"\\.\" file'"
    return f"text needs quotes, and each task starts with [[task]]; {_EXAMPLE}"


def _refusal(plan: Json, found: list[Problem], lines: Lines, file: str, masker: Masker) -> DwpError:
    said = {
        _sentence(plan, each): lines.of((*each.path, each.key) if each.key else each.path)
        for each in found
    }
    ordered = sorted(said, key=said.__getitem__)[:MOST_PROBLEMS]
    count = f"{len(ordered)} problems" if ordered[1:] else "a problem"
    return DwpError(
        f"{file} has {'at least ' * (len(found) >= MOST_PROBLEMS)}{count}",
        details=[masker.mask(f"{file}:{said[sentence]}: {sentence}") for sentence in ordered],
        hint=f"mend the file and run this again; {_EXAMPLE}",
    )


def _sentence(plan: Json, problem: Problem) -> str:
    """Names a table by its id, and speaks TOML where the schema speaks JSON."""
    owner, key, table, value = "", "", "", plan
    for step in problem.path:
        value = value[step]  # type: ignore[index]
        if isinstance(step, str):
            key, table = step, f"{table}.{step}".removeprefix(".")
        elif key in _TABLES and isinstance(value, dict):
            name = value.get("id")
            owner, key = f"{key} {name[:64] if isinstance(name, str) else f'no. {step + 1}'}", ""
    text = problem.text
    if key in _TABLES and text.startswith(("must be a list", "must be an object")):
        text = f"must be tables that each start with [[{table}]]"
    elif owner and problem.key in _TOP_LEVEL:
        text = f"has the key {problem.key}, which belongs above the first [[table]]"
    return f"{': '.join(filter(None, (owner, key))) or 'the plan'} {text}"
