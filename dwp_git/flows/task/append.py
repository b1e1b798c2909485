"""Recording an event that has no command of its own."""

from typing import Any

from dwp_git import notices
from dwp_git.errors import WrongUsage, did_you_mean
from dwp_git.flows import actions, budget
from dwp_git.flows.task.evidence_files import require_evidence
from dwp_git.host.abilities import declared_abilities
from dwp_git.model.canonical import Json
from dwp_git.model.journal.attempts import CRITERION, is_refuted
from dwp_git.model.journal.events import ENVELOPE
from dwp_git.model.journal.limits import meter_of
from dwp_git.model.journal.pairs import is_marked, marked_pairs
from dwp_git.model.journal.state import State
from dwp_git.model.journal.statements import RESERVED, claimed_kind, parse_statement
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.process.masking import current_masker
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import require, writing

APPENDABLE = (
    "observation",
    "adaptation",
    "intervention",
    "resource_sample",
    "reconciliation",
    "refusal",
    "view_render",
)
_OWN_COMMAND = {
    "task_start": "start",
    "selection": "start",
    "approval": "create",
    "amendment": "amend",
    "gate_run": "gate",
    "control_pair": "gate",
    "delegation": "delegate",
    "blocker": "block",
    "journal_repair": "repair",
}
# Ids must stay whole, even where a secret happens to be part of one.
_NOT_PROSE = ("affected_tasks", "affected_criteria", "limit_id", "statement", "kind")


def _masked(fields: Json) -> Json:
    mask = current_masker().mask

    def text(value: Any) -> Any:
        return mask(value) if isinstance(value, str) else value

    def prose(value: Any) -> Any:
        """Masks a value and its direct members. The schema refuses an event that nests deeper."""
        if isinstance(value, list):
            return list(map(text, value))
        if isinstance(value, dict):
            return {mask(key): text(each) for key, each in value.items()}
        return text(value)

    masked = {key: value if key in _NOT_PROSE else prose(value) for key, value in fields.items()}
    if isinstance(statement := fields.get("statement"), str):
        said = parse_statement(statement)
        free = said.detail if said else statement
        masked["statement"] = statement.removesuffix(free) + mask(free)
    return masked


def _not_ours_to_append(type: str, fields: Json) -> Obstacles:
    kind = claimed_kind(str(fields.get("statement", "")))
    if type in _OWN_COMMAND:
        text = f"a {type} event is only written by its own command"
        yield Obstacle("own-command", text, f"git dwp {_OWN_COMMAND[type]} -h")
    elif kind in RESERVED:
        yield Obstacle(
            "own-command", f"the prefix {kind}: is reserved", f"git dwp {RESERVED[kind]} -h"
        )


def _not_observed(plan: Plan, event: Json, caps: Json | None) -> Obstacles:
    hint = "record it with --trust asserted"
    meter = meter_of(str(event.get("unit")))
    if event["type"] != "resource_sample" or event["actor"]["kind"] != "host_adapter":
        yield Obstacle("observed", "only a host_adapter's resource_sample can be observed", hint)
    elif meter is None:
        yield Obstacle("observed", f"no meter measures {event.get('unit')}", hint)
    elif "host" not in declared_abilities(plan.repo.root, caps).sources[meter]:
        text = f"this host does not declare {meter}"
        yield Obstacle(
            "observed", text, f"""if it has that meter, add: --caps '{{"{meter}": true}}'"""
        )


def _subject(plan: Plan, type: str, fields: Json) -> str:
    """Names the task, so that a refusal is that task's dead end and not the whole plan's."""
    affected = fields.get("affected_tasks")
    named = affected if isinstance(affected, list) else [fields.get("task")]
    task = next((each for each in plan.contract.tasks if each in named), None)
    return f"append this {type}" + (f" of {task}" if task else "")


def _warn_if_refuted(state: State, reconciliation: Json) -> None:
    for criterion in CRITERION.findall(reconciliation["trigger"]):
        if is_refuted(state, criterion, reconciliation["authority"]):
            notices.warn(
                f"this does not close {criterion}: its gate has failed since it was amended\n"
                "  make the gate pass, or amend the criterion to accept a sign-off"
            )


def append_event(
    plan: Plan, type: str, fields: Json, actor: Json, caps: Json | None = None
) -> Json:
    if type not in APPENDABLE and type not in _OWN_COMMAND:
        raise WrongUsage(
            f"there is no event type {type}{did_you_mean(type, APPENDABLE)}",
            hint=f"these can be appended: {', '.join(APPENDABLE)}",
        )
    action = actions.authorizing(_subject(plan, type, fields))
    require(plan, action, _not_ours_to_append(type, fields))
    if taken := [key for key in ENVELOPE if key in fields and (key, fields[key]) != ("type", type)]:
        raise WrongUsage(f"the writer sets {', '.join(taken)}", hint="leave that out of --json")
    if is_marked({"note": str(fields.get("note", ""))}):
        raise WrongUsage(
            f"{marked_pairs()} in a note marks the events that git dwp writes itself",
            hint="leave that word out",
        )
    default = {"trust": "asserted"} if type in ("observation", "resource_sample") else {}
    event: Json = default | _masked(fields) | {"type": type, "actor": _masked(actor)}
    if event.get("trust") == "observed":
        require(plan, action, _not_observed(plan, event, caps))
        if "evidence_path" in event:
            event["evidence_path"] = require_evidence(plan, str(event["evidence_path"]))[0]
    if type == "reconciliation":
        event["note"] = f"{event.get('note', '')} {marked_pairs()}".strip()
    with writing(plan, action) as batch:
        added = batch.add(event)
        if type == "reconciliation":
            _warn_if_refuted(batch.state, added)
        if event.get("trust") == "observed":
            budget.record_exhaustion(batch, [meter_of(event["unit"]) or ""], event["unit"])
    return added
