"""What a plan file must hold beyond its schema."""

from collections.abc import Iterator
from typing import Any

from dwp_git.errors import did_you_mean
from dwp_git.model.canonical import Json
from dwp_git.model.paths.patterns import Surface
from dwp_git.model.plan.contract import full_id
from dwp_git.model.plan.contract_rules import command_class, cycle_text, find_cycle
from dwp_git.model.plan.surroundings import (
    ENABLE_TRANSPORT,
    NO_TRANSPORT,
    Surroundings,
    path_problem,
)
from dwp_git.validation import Path, Problem, quoted

Problems = Iterator[Problem]
CRITERION_KEYS = ("accept", "gate", "signoff", "control", "check_artifacts")


class PlanFileRules:
    """The rules of a plan file beyond its schema.

    They skip values that the schema has refused, which are the `known` problems.
    """

    def __init__(self, plan: Json, known: list[Problem], surroundings: Surroundings):
        self.plan = plan
        self.surroundings = surroundings
        self.misspelt = {problem.path for problem in known if problem.key}
        self.broken = {problem.path for problem in known if problem.is_bad_value}

    def problems(self) -> Problems:
        tasks = self.items((), self.plan, "task")
        yield from self.delegation()
        yield from self.models(tasks)
        yield from self.paths((), self.plan, "shared")
        yield from self.paths((), self.plan, "generated")
        yield from self.paths((), self.plan, "protect")
        yield from self.prerequisites(tasks)
        yield from self.repeats("T-", tasks)
        yield from self.tasks(tasks)
        yield from self.invariants(self.items((), self.plan, "invariant"))
        yield from self.limits(self.items((), self.plan, "limit"))

    def value(self, at: Path, table: Json, key: str) -> Any:
        """Returns a table's value, or None if it is missing or the schema has refused it."""
        return None if (*at, key) in self.broken else table.get(key)

    def items(self, at: Path, table: Json, key: str) -> dict[Path, Any]:
        """Returns a list's items by their place in the file, less any that the schema refused."""
        listed = enumerate(self.value(at, table, key) or ())
        return {path: item for n, item in listed if (path := (*at, key, n)) not in self.broken}

    def repeats(self, prefix: str, tables: dict[Path, Json]) -> Problems:
        seen: set[str] = set()
        for at, table in tables.items():
            if name := self.value(at, table, "id"):
                name = full_id(prefix, name.removeprefix("T-"))
                if name in seen:
                    yield Problem((*at, "id"), f"gives {name} a second time; choose another")
                seen.add(name)

    def paths(self, at: Path, table: Json, key: str) -> Problems:
        for path, pattern in self.items(at, table, key).items():
            if problem := path_problem(pattern, self.surroundings, generated=key == "generated"):
                yield Problem(path, f"has {quoted(pattern)}, which {problem}")
            elif key == "check_artifacts" and "*" in pattern:
                yield Problem(path, f"has {quoted(pattern)}, but must name each file")

    def command(self, at: Path, table: Json, key: str) -> Problems:
        check = self.value(at, table, key)
        if check and not command_class(check):
            yield Problem((*at, key), "runs no program; is a quote left open?")

    def delegation(self) -> Problems:
        granted = "agent_delegation" in self.items((), self.plan, "grants").values()
        delegate = self.value((), self.plan, "delegate")
        if granted and delegate is False:
            yield Problem(("grants",), "has agent_delegation, although delegate = false")
        elif (granted or delegate) and not self.surroundings.has_transport:
            text = f"asks for delegation, but {NO_TRANSPORT}; run: {ENABLE_TRANSPORT}"
            yield Problem(("delegate" if delegate else "grants",), text)

    def models(self, tasks: dict[Path, Json]) -> Problems:
        naming = [at for at, task in tasks.items() if self.value(at, task, "model")]
        if naming and "model_routing" not in self.items((), self.plan, "grants").values():
            text = 'needs a grant; add at the top of the file: grants = ["model_routing"]'
            yield Problem((*naming[0], "model"), text)

    def prerequisites(self, tasks: dict[Path, Json]) -> Problems:
        named = {full_id("T-", str(task.get("id"))): at for at, task in tasks.items()}
        waits: dict[str, list[str]] = {name: [] for name in named}
        suggestions = 10  # each one reads all ids
        for name, at in named.items():
            for path, other in self.items(at, tasks[at], "after").items():
                if full_id("T-", other) in named:
                    waits[name].append(full_id("T-", other))
                    continue
                ids = (each.removeprefix("T-") for each in named)
                nearest = did_you_mean(other[:64], ids) if suggestions > 0 else ""
                suggestions -= 1
                yield Problem(path, f"names {quoted(other)}, which is no task{nearest}")
        if cycle := find_cycle(waits):
            yield Problem((*named[cycle[0]], "after"), f"cannot be met: {cycle_text(cycle)}")

    def tasks(self, tasks: dict[Path, Json]) -> Problems:
        generated = Surface(self.items((), self.plan, "generated").values())
        criteria: dict[Path, Json] = {}
        for at, task in tasks.items():
            yield from self.paths(at, task, "touches")
            yield from self.paths(at, task, "edits_checks")
            touches = self.items(at, task, "touches").values()
            if touches and all(map(generated.covers, touches)):
                yield Problem((*at, "touches"), "has only generated paths, which never count")
            if "criterion" not in task:
                criteria[at] = task
                continue
            criteria |= self.items(at, task, "criterion")
            for key in CRITERION_KEYS:
                if key in task:
                    yield Problem((*at, key), "belongs in one of its [[task.criterion]] tables")
        repeated_tasks = {problem.path for problem in self.repeats("T-", tasks)}
        yield from (
            each for each in self.repeats("AC-", criteria) if each.path not in repeated_tasks
        )
        for at, criterion in criteria.items():
            yield from self.command(at, criterion, "gate")
            yield from self.paths(at, criterion, "check_artifacts")
            yield from self.evidence(at, criterion)

    def evidence(self, at: Path, criterion: Json) -> Problems:
        if criterion.get("signoff"):
            for key in ("gate", "control", "check_artifacts"):
                if key in criterion:
                    yield Problem((*at, key), "cannot stand beside signoff = true")
        elif at in self.misspelt:
            return  # the missing key is probably that one
        elif "gate" not in criterion:
            yield Problem(at, "needs a gate, the command that proves it, or signoff = true")
        elif "control" in criterion and "check_artifacts" not in criterion:
            yield Problem(
                (*at, "control"), "needs check_artifacts, the files the old code is given"
            )
        elif "check_artifacts" in criterion and "control" not in criterion:
            yield Problem((*at, "check_artifacts"), 'needs a control, such as "regression"')

    def invariants(self, invariants: dict[Path, Json]) -> Problems:
        yield from self.repeats("INV-", invariants)
        for at, invariant in invariants.items():
            yield from self.command(at, invariant, "check")

    def limits(self, limits: dict[Path, Json]) -> Problems:
        yield from self.repeats("", limits)
        for at, limit in limits.items():
            most, reserve = self.value(at, limit, "limit"), self.value(at, limit, "reserve")
            if most is not None and reserve is not None and reserve > most:
                yield Problem((*at, "reserve"), "is more than the limit")
