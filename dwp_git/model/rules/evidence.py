"""The record rules for starts, gates, sign-offs and controls."""

from dwp_git.errors import listed
from dwp_git.model.canonical import Json
from dwp_git.model.journal.attempts import controlled_tasks
from dwp_git.model.journal.evidence import control_verdict, is_allowed_command, is_prose
from dwp_git.model.journal.pairs import pairs_of
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import SIGNOFF_COMMAND, Contract
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle, Obstacles

_PATHS_TOLD = 5


def task_start(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    task = event["task"]
    yield from obstacles.unapproved(contract, state)
    yield from obstacles.unknown_task(contract, task)
    if not ours or task not in contract.tasks:
        return
    yield from obstacles.unfinished_prerequisites(contract, state, task)
    yield from obstacles.holds(contract, state)
    yield from obstacles.open_delegations(state, task)
    if "fingerprint" not in event or "surface" not in pairs_of(event):
        yield Obstacle("fingerprint", "a start must record the tree that it starts from")
    elif event["fingerprint"]["dirty"] and any(map(contract.control, contract.checks(task))):
        paths = [line[3:] for line in event["fingerprint"]["dirty"].splitlines()]
        changed = listed(paths, _PATHS_TOLD)
        yield Obstacle(
            "clean-start",
            f"{task} has a control, which needs a clean starting tree; changed: {changed}",
            "commit these changes, or set them aside: git stash --include-untracked",
        )


def command_obstacles(
    contract: Contract, state: State, task: str, criterion: str, command: str
) -> Obstacles:
    """Yields why `command` may not stand for that criterion's check."""
    check = contract.checks(task)[criterion]
    hint = obstacles.way_to_close(contract, state, task, criterion)
    if not is_prose(contract, state, check):
        if command != check:
            text = f"{criterion} is checked by `{check}` and no other command"
            yield Obstacle("command", text, hint)
    elif not is_allowed_command(contract, command):
        classes = ", ".join(contract.document["scope"]["allowed_command_classes"])
        text = f"`{command}` is not a command of an allowed class ({classes})"
        yield Obstacle("command", text, hint)


def gate_run(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    task, criterion = event["task"], event["criterion"]
    yield from obstacles.unknown_task(contract, task)
    yield from obstacles.unstarted(state, task)
    if event["trust"] == "observed":
        yield from obstacles.ungranted(contract, "gate_command_exec")
    if task not in contract.tasks:
        return
    if criterion not in (contract.checks(task) if ours else contract.criteria):
        hint = f"its criteria are: {', '.join(contract.checks(task)) or 'none'}"
        yield Obstacle("criterion", f"{criterion} is not a criterion of {task}", hint)
    elif ours:
        yield from obstacles.unapproved(contract, state)
        if event["trust"] == "observed":
            yield from command_obstacles(contract, state, task, criterion, event["command"])
        else:
            yield from _signoff(contract, event)


def _signoff(contract: Contract, event: Json) -> Obstacles:
    shape = (event["trust"], event["actor"]["kind"], event["command"], "evidence_path" in event)
    if shape != ("asserted", "human", SIGNOFF_COMMAND, True):
        yield Obstacle("signoff", "a gate that this tool did not run must be a person's sign-off")
    criterion = event["criterion"]
    if not contract.accepts(criterion, "asserted") or contract.control(criterion):
        text = f"{criterion} does not accept asserted evidence, so no sign-off can close it"
        yield Obstacle("signoff", text, f"git dwp gate -t {event['task']}")


def control_pair(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    criterion = event["criterion"]
    if criterion not in contract.criteria:
        yield Obstacle("criterion", f"the plan has no criterion {criterion}")
        return
    old = None if event["starting_fingerprint"]["dirty"] else event["old_leg"].get("outcome")
    due = control_verdict(old, event["new_leg"]["outcome"])
    if event["verdict"] != due:
        yield Obstacle("control", f"these legs give the verdict {due}, not {event['verdict']}")
    if not ours:
        return
    yield from obstacles.ungranted(contract, "gate_command_exec")
    tasks = controlled_tasks(contract, state, event)
    if [state.attempts[task].fingerprint for task in tasks] != [event["starting_fingerprint"]]:
        yield Obstacle("control", "the old code is not the start of the task's latest attempt")
    named = contract.check_artifacts(criterion)
    if named and named != event["check_artifacts"]:
        yield Obstacle("control", "the old code was not given the plan's check artifacts")
