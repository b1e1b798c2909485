"""The fold of tries' commits: which landed, and which runs of a check belong to each.

A commit's checks follow its `INTEGRATED:` when it is landed step by step, as in store format 1.
In the queue they follow its `CANDIDATE:`, and come before it lands.
"""

import re
from functools import partial

from dwp_git.model.canonical import Json
from dwp_git.model.commits.facts import Fate, GateRun, Landing
from dwp_git.model.journal.consent import who_and_how
from dwp_git.model.journal.pairs import pairs_of
from dwp_git.model.journal.state import State
from dwp_git.model.journal.statements import Kind, Statement, statement_of

_MOST_FAILURES = 10
_COMMIT = re.compile("[0-9a-f]{40,64}")


def apply(state: State, event: Json) -> None:
    """Adds what one event says of the tries' commits to the state."""
    match event["type"]:
        case "observation" if said := statement_of(event):
            _statement(state, said, event)
        case "gate_run":
            _keep(state, event["task"], _gate_run(event))
        case "control_pair":
            _control(state, event)
        case "journal_repair":
            _repair(state, event)


def _landing(event: Json, task: str, delegation: str, commit: str, fate: Fate) -> Landing:
    pairs = pairs_of(event)
    return Landing(
        plan=event["plan"],
        task=task,
        delegation=delegation,
        commit=commit,
        tree=pairs.get("tree"),
        change=pairs.get("change"),
        seq=event["seq"],
        ts=event["ts"],
        fate=fate,
        completed=False,
        gates={},
        own_passes={},
        failures=[],
    )


def _statement(state: State, said: Statement, event: Json) -> None:
    task, name = said.subject, said.delegation
    if said.kind is Kind.COMPLETED and task in state.commits:
        state.commits[task] = [each._replace(completed=True) for each in state.commits[task]]
    if name not in state.delegations or state.delegations[name].task != task:
        return  # it is about no try, or is another tool's look-alike
    commits = state.commits.setdefault(task, [])
    if said.kind is Kind.CANDIDATE and not state.has_landed(
        name
    ):  # or it is judged where it landed
        commits.append(_landing(event, task, name, said.commit, Fate.CANDIDATE))
    elif said.kind is Kind.INTEGRATED:
        landed = _landing(event, task, name, said.commit, Fate.LANDED)
        if _is_last_candidate(commits, said.commit):
            checked = commits.pop()
            landed.gates.update(checked.gates)
            landed.own_passes.update(checked.own_passes)
            landed.failures.extend(checked.failures)
        commits.append(landed)
    elif said.kind is Kind.REVERTED:
        for place, each in enumerate(commits):
            if (each.delegation, each.fate) == (name, Fate.LANDED):
                commits[place] = each._replace(fate=Fate.REVERTED)


def _is_last_candidate(commits: list[Landing], commit: str | None) -> bool:
    return bool(commits) and (commits[-1].fate, commits[-1].commit) == (Fate.CANDIDATE, commit)


def _repair(state: State, event: Json) -> None:
    """Keeps the commit that a repair names as having landed on the losing side of a fork."""
    pairs = pairs_of(event)
    if _COMMIT.fullmatch(commit := pairs.get("set_aside", "")):
        task, name = pairs.get("task", ""), pairs.get("delegation", "")
        set_aside = _landing(event, task, name, commit, Fate.SET_ASIDE)
        state.commits.setdefault(task, []).append(set_aside)


def _gate_run(event: Json) -> GateRun:
    pairs = pairs_of(event)
    return GateRun(
        criterion=event["criterion"],
        command=event["command"],
        exit_code=event["exit_code"],
        passed=event["exit_code"] == 0,
        control=None,
        trust=event["trust"],
        by=event["actor"]["identity"],
        consent=who_and_how(event) if event["trust"] == "asserted" else None,
        seq=event["seq"],
        ts=event["ts"],
        commit=pairs.get("commit"),
        tree=pairs.get("tree"),
        working_tree=pairs.get("where") != "commit",
        log=event.get("evidence_path"),
    )


def _control(state: State, event: Json) -> None:
    """Adds a control's verdict to the run of its new leg, which is the event before it."""
    for task, runs in state.gate_runs.items():
        run = runs.get(event["criterion"])
        if run and run.passed and run.seq == event["seq"] - 1:
            verdict = event["verdict"]
            _keep(state, task, run._replace(control=verdict, passed=verdict == "discriminating"))


def _judged_by(run: GateRun, commits: list[Landing]) -> list[Landing]:
    """Returns the commits of a task for which the run speaks."""
    if _is_last_candidate(commits, run.commit):
        return commits[-1:]
    latest = [each for each in commits if each.fate in (Fate.LANDED, Fate.REVERTED)][-1:]
    set_aside = [each for each in commits if each.fate is Fate.SET_ASIDE]
    return [each for each in latest + set_aside if each.fate is not Fate.REVERTED]


def _strength(landing: Landing, run: GateRun) -> tuple[bool, bool]:
    """Ranks a clean worktree above a checkout, and a checkout with no changes above any other."""
    return not run.working_tree, run.tree == landing.tree


def _keep(state: State, task: str, run: GateRun) -> None:
    state.gate_runs.setdefault(task, {})[run.criterion] = run
    for landing in _judged_by(run, state.commits.get(task, [])):
        landing.gates[run.criterion] = run
        if run.exit_code:
            landing.failures.append(run)
            del landing.failures[:-_MOST_FAILURES]
        elif run.commit == landing.commit:
            passes = (run, landing.own_passes.get(run.criterion, run))
            landing.own_passes[run.criterion] = max(passes, key=partial(_strength, landing))
