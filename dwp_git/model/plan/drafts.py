"""A contract that is ready to be sealed, made from a plan file."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from dwp_git.model.canonical import Json, digest, pretty
from dwp_git.model.journal.limits import counter_of, meter_of, needs_meter
from dwp_git.model.paths.patterns import Surface
from dwp_git.model.plan.contract import (
    DEFAULT_SCHEDULING,
    SIGNOFF_COMMAND,
    Contract,
    contract_id,
    extras_name,
    full_id,
    schema_url,
)
from dwp_git.model.plan.contract_rules import command_class
from dwp_git.model.plan.file_rules import CRITERION_KEYS
from dwp_git.model.plan.generations import DEFAULT_GENERATION, GENERATIONS
from dwp_git.model.plan.names import name_words, next_plan_name
from dwp_git.model.plan.ordering import order_overlapping
from dwp_git.model.plan.surroundings import Surroundings, why_not_parallel
from dwp_git.validation import grant_names

_ALWAYS_GRANTED = (
    "gate_command_exec",
    "fs_write_plan_scope",
    "fs_write_repo_scope",
    "git_operations",
    "host_adapter_metering",
)
_DEFAULT_LIMIT = {"id": "wall_clock", "limit": 24, "unit": "hours", "enforcement": "advisory"}
_ADAPTATIONS = DEFAULT_SCHEDULING["max_adaptations_per_task"]


class Draft(NamedTuple):
    """A contract with its extras, and what was decided for the user in making it."""

    document: Json
    extras: Json
    ordered: dict[str, list[str]]  # prerequisites that were added because surfaces overlap
    not_parallel: dict[str, str]  # why each task that is not parallel_safe is not
    is_given_contract: bool = False  # the user gave JSON and not a plan file, so its name stays

    @property
    def contract(self) -> Contract:
        return Contract(self.document, self.extras)

    def with_fields(self, **fields: object) -> Draft:
        """Returns the draft with these fields set, and its extras' digest and its id renewed."""
        document: Json = {**self.document, **fields}
        others = [each for each in document["dependencies"] if not is_extras_pin(each)]
        name, detail = extras_name(document["revision"]), digest(pretty(self.extras))
        pin = {"name": name, "kind": "pinned_input", "detail": detail}
        document["dependencies"] = [*others, pin] if self.extras else others
        return self._replace(document=document | {"contract_id": contract_id(document)})


def is_extras_pin(dependency: Json) -> bool:
    return bool(re.fullmatch(r"extras\.r[0-9]+\.json", dependency["name"]))


def compile_plan(
    plan: Json, surroundings: Surroundings, authority: str, now: str, generation: str | None = None
) -> Draft:
    """Returns revision 1 of the contract for `plan`, which `read_plan_file` returned.

    `generation` is that of a plan which is being amended, and wins over the file's.
    """
    generation = generation or plan.get("generation", DEFAULT_GENERATION)
    tasks = {full_id("T-", task["id"]): task for task in plan["task"]}
    surfaces = {name: Surface(task["touches"]) for name, task in tasks.items()}
    after = {
        name: _unique(full_id("T-", other) for other in task.get("after", ()))
        for name, task in tasks.items()
    }
    ordered = order_overlapping(surfaces, after)
    not_parallel = _not_parallel(tasks, why_not_parallel(surfaces, surroundings), generation)
    entries = [
        _task(name, task, after[name] + ordered.get(name, [])) for name, task in tasks.items()
    ]
    if GENERATIONS[generation].delegation:
        entries = [entry | {"parallel_safe": entry["id"] not in not_parallel} for entry in entries]
    document = {
        "schema": schema_url("plan-contract", generation),
        "spec_version": f"{generation[1:]}.0.0",
        "plan": next_plan_name(name_words(plan["name"]), ()),
        "revision": 1,
        "created_at": now,
        "authorization": _authorization(authority, now),
        "tasks": entries,
        **_terms(plan),
    }
    return Draft(document, _extras(plan), ordered, not_parallel).with_fields()


def _not_parallel(
    tasks: dict[str, Json], unsafe: dict[str, str], generation: str
) -> dict[str, str]:
    if not GENERATIONS[generation].delegation:
        return dict.fromkeys(tasks, f"a {generation} plan has no delegation")
    declined = (name for name, task in tasks.items() if task.get("parallel") is False)
    return unsafe | dict.fromkeys(declined, "the plan file sets parallel = false")


def _terms(plan: Json) -> Json:
    granted = {*_ALWAYS_GRANTED, *plan.get("grants", ())}
    granted |= {"agent_delegation"} if plan.get("delegate") else set()
    terms = {
        "title": _one_line(plan["name"]),
        "outcome": {
            "statement": plan["goal"].strip(),
            "success_definition": "Every task is complete and every invariant holds.",
            "out_of_scope": [],
        },
        "acceptance": {"criteria": [_criterion(each) for each in _all_criteria(plan)]},
        "invariants": [
            {"id": full_id("INV-", each["id"]), "statement": each["statement"].strip()}
            for each in plan.get("invariant", ())
        ],
        "scope": _scope(plan),
        "permissions": {
            "granted": [grant for grant in grant_names() if grant in granted],
            "not_granted": [grant for grant in grant_names() if grant not in granted],
        },
        "dependencies": [],
        "resource_envelope": {"limits": [*map(_limit, plan.get("limit", ()))] or [_DEFAULT_LIMIT]},
    }
    if "retries" in plan:
        terms["scheduling"] = {
            "max_retries_per_gate": plan["retries"],
            "max_adaptations_per_task": max(_ADAPTATIONS, plan["retries"] + 1),
        }
    return terms


def _criteria_of(task: Json) -> list[Json]:
    """Returns a task's criteria. Without [[task.criterion]] tables, its own keys make one."""
    own = {key: task[key] for key in CRITERION_KEYS if key in task}
    tables = task.get("criterion") or [own | {"id": task["id"].removeprefix("T-")}]
    return [
        table
        | {
            "id": full_id("AC-", table["id"]),
            "accept": table.get("accept", _one_line(task["title"])).strip(),
            "check": table.get("gate", SIGNOFF_COMMAND).strip(),
        }
        for table in tables
    ]


def _all_criteria(plan: Json) -> list[Json]:
    return [criterion for task in plan["task"] for criterion in _criteria_of(task)]


def _task(name: str, task: Json, prerequisites: list[str]) -> Json:
    return {
        "id": name,
        "title": _one_line(task["title"]),
        "prerequisites": prerequisites,
        "touched_surface": _unique(task["touches"]),
        "gate_intent": [
            {"criterion": each["id"], "check": each["check"]} for each in _criteria_of(task)
        ],
    }


def _criterion(table: Json) -> Json:
    criterion = {
        "id": table["id"],
        "statement": table["accept"],
        "observable_check": table["check"],
        "accepted_evidence": ["observed" if "gate" in table else "asserted"],
    }
    if "control" in table:
        rationale = "It must fail before the work and pass after it."
        criterion["control"] = {"kind": table["control"], "rationale": rationale}
    return criterion


def _scope(plan: Json) -> Json:
    checks = [each["check"] for each in _all_criteria(plan) if "gate" in each]
    checks += [each["check"] for each in plan.get("invariant", ()) if "check" in each]
    touched = (pattern for task in plan["task"] for pattern in task["touches"])
    return {
        "allowed_paths": _unique([*touched, *plan.get("shared", ())]),
        # The schema wants at least one class, even where nothing is ever run.
        "allowed_command_classes": sorted(set(map(command_class, checks or [SIGNOFF_COMMAND]))),
        "forbidden_operations": ["push"],
    }


def _authorization(authority: str, now: str) -> Json:
    return {
        "mechanism": "plan_authorship",
        "authority": authority,
        "timestamp": now,
        "boundaries": "Work stays within the allowed paths, and nothing is pushed.",
        "consent_checkpoints": [],
    }


def _limit(table: Json) -> Json:
    limit = table | {"unit": table["unit"].strip()}
    if counter_of(limit["unit"]) is None:
        return limit | {"enforcement": "advisory"}
    source = f"host adapter: {meter_of(limit['unit'])}" if needs_meter(limit) else "journal"
    return limit | {"enforcement": "enforced", "metering_source": source}


def _extras(plan: Json) -> Json:
    tasks = {
        full_id("T-", task["id"]): _given(
            brief=task.get("brief", "").strip("\n"),
            commit=_one_line(task.get("commit", "")),
            edits_checks=_unique(task.get("edits_checks", ())),
            timeout=task.get("timeout"),
            agent_timeout=task.get("agent_timeout"),
            kind=task.get("kind"),
            model=[model] if isinstance(model := task.get("model"), str) else model,
        )
        for task in plan["task"]
    }
    criteria = {
        each["id"]: _given(check_artifacts=_unique(each.get("check_artifacts", ())))
        for each in _all_criteria(plan)
    }
    invariants = {
        full_id("INV-", each["id"]): _given(check=each.get("check", "").strip())
        for each in plan.get("invariant", ())
    }
    return _given(
        shared=_unique(plan.get("shared", ())),
        generated=_unique(plan.get("generated", ())),
        exclusive=plan.get("exclusive"),
        protect=_unique(plan.get("protect", ())),
        tasks=_given(**tasks),
        criteria=_given(**criteria),
        invariants=_given(**invariants),
    )


def _given(**values: object) -> Json:
    """Returns the values that are not empty."""
    return {key: value for key, value in values.items() if value}


def _unique(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, text.splitlines())))
