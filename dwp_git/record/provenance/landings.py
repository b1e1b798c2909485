"""What the record says of each commit that a delegation landed.

The journal is searched for the few lines that matter, newest first, and only those are parsed.
"""

import json
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, takewhile
from typing import NamedTuple, Protocol

from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json, canonical, digest
from dwp_git.model.journal.events import observation
from dwp_git.model.journal.pairs import format_pairs, pairs_of
from dwp_git.model.journal.state import State
from dwp_git.model.journal.statements import statement_of
from dwp_git.model.plan.contract import Contract
from dwp_git.record.store.files import Seal, Store

CHANGES = "changes"


class Record(Protocol):
    """An open plan, or a verified store."""

    @property
    def store(self) -> Store: ...
    @property
    def seal(self) -> Seal: ...
    @property
    def contract(self) -> Contract: ...
    @property
    def state(self) -> State: ...


class Landing(NamedTuple):
    plan: str
    task: str
    delegation: str
    commit: str
    seq: int
    ts: str
    change: str | None  # the digest of the file that describes the commit's change
    fate: str  # landed, reverted, or set_aside: with the losing side of a fork
    gates: list[Json]  # each criterion's latest run while this was the task's latest commit

    @property
    def trailers(self) -> tuple[str, str, str]:
        """The plan, task and delegation that its commit's message names."""
        return self.plan, self.task, self.delegation


def change_path(commit: str) -> str:
    return f"{CHANGES}/{commit}.json"


def integration_record(
    repo: Repository, task: str, delegation: str, parent: str, commit: str
) -> tuple[Json, dict[str, bytes]]:
    """The `INTEGRATED:` event, and the file by which the commit is known again once rewritten."""
    from dwp_git.git.objects.commits import read_commits
    from dwp_git.git.objects.patches import patches_of

    author = read_commits(repo, "--no-walk", commit)[0].author
    files = patches_of(repo, [commit])[commit]
    change = canonical({"author": author, "parent": parent, "files": files}) + b"\n"
    event = observation(
        f"INTEGRATED: {task} {delegation} {commit}",
        evidence_path=change_path(commit),
        note=format_pairs(parent=parent, change=digest(change)),
    )
    return event, {change_path(commit): change}


def set_aside_note(landing: Landing) -> str:
    """For the repair that ends a fork, so that the commit can be gated again and then verifies."""
    return format_pairs(
        set_aside=landing.commit,
        task=landing.task,
        delegation=landing.delegation,
        change=landing.change,
    )


def change_of(store: Store, landing: Landing) -> Json | None:
    """None unless the file is the one that the journal pins."""
    from dwp_git.model.commits.matching import parse_change

    data = store.read(change_path(landing.commit))
    if data is None or digest(data) != landing.change:
        return None
    return parse_change(data)


class _Found(NamedTuple):
    offset: int
    event: Json


class Journal:
    """Lines are canonical and quotes in text are escaped, so `"key":"value` finds only that key."""

    def __init__(self, data: mmap.mmap):
        self.data = data

    def backwards(self, text: str, start: int = 0, end: int | None = None) -> Iterator[_Found]:
        data, end = self.data, len(self.data) if end is None else end
        while (at := data.rfind(text.encode(), start, end)) >= 0:
            end = data.rfind(b"\n", 0, at) + 1
            yield _Found(end, json.loads(data[end : data.find(b"\n", at)]))

    def latest_gates(self, contract: Contract, task: str, start: int, end: int) -> list[Json]:
        criteria = (
            contract.checks(task) if task in contract.tasks else self._gated(task, start, end)
        )
        found = (self._latest_gate(task, criterion, start, end) for criterion in criteria)
        return [gate for gate in found if gate]

    def _gated(self, task: str, start: int, end: int) -> list[str]:
        events = (found.event for found in self.backwards(f'"task":"{task}"', start, end))
        return sorted({event["criterion"] for event in events if event["type"] == "gate_run"})

    def _latest_gate(self, task: str, criterion: str, start: int, end: int) -> Json | None:
        verdicts = {}
        for _, event in self.backwards(f'"criterion":"{criterion}"', start, end):
            if event["type"] == "control_pair":
                verdicts[event["seq"] - 1] = event["verdict"]  # it follows its new leg's run
            elif event["type"] == "gate_run" and event["task"] == task:
                return gate_facts(event, verdicts.get(event["seq"]))
        return None


def gate_facts(event: Json, control: str | None = None) -> Json:
    pairs = pairs_of(event)
    return {
        **{key: event[key] for key in ("criterion", "command", "exit_code", "trust", "seq", "ts")},
        **{key: pairs.get(key) for key in ("commit", "tree")},
        "by": event["actor"]["identity"],
        "control": control,
        "passed": event["exit_code"] == 0 and control in (None, "discriminating"),
        "log": event.get("evidence_path"),
    }


@contextmanager
def searchable(record: Record) -> Iterator[Journal]:
    with (
        open(record.store.journal, "rb") as file,
        mmap.mmap(file.fileno(), record.seal.length, access=mmap.ACCESS_READ) as data,
    ):
        yield Journal(data)


def _landings(record: Record, journal: Journal, prefix: str) -> Iterator[Landing]:
    ends: dict[str, int] = {}
    later: set[str] = set()
    for offset, event in journal.backwards(f'"statement":"INTEGRATED: {prefix}'):
        said = statement_of(event)
        delegation = record.state.delegations.get(said.delegation) if said else None
        if not (said and delegation and delegation["task"] == said.subject):
            continue  # another tool's look-alike
        task, end = said.subject, ends.get(said.subject, record.seal.length)
        reverted = said.delegation in later or delegation["reverted"]
        if reverted:
            undone = f'"statement":"REVERTED: {task} {said.delegation} {said.commit}"'
            end = next((found.offset for found in journal.backwards(undone, offset, end)), end)
        yield Landing(
            plan=record.store.name,
            task=task,
            delegation=said.delegation,
            commit=said.commit,
            seq=event["seq"],
            ts=event["ts"],
            change=pairs_of(event).get("change"),
            fate="reverted" if reverted else "landed",
            gates=journal.latest_gates(record.contract, task, offset, end),
        )
        ends[task] = offset
        later.add(said.delegation)


def _set_aside(record: Record, journal: Journal) -> Iterator[Landing]:
    if "journal_repair" not in record.state.positions:
        return
    for offset, event in journal.backwards('"note":"set_aside='):
        pairs = pairs_of(event)
        task, commit = pairs.get("task", ""), pairs.get("set_aside", "")
        if event["type"] == "journal_repair" and re.fullmatch("[0-9a-f]{40,64}", commit):
            yield Landing(
                plan=record.store.name,
                task=task,
                delegation=pairs.get("delegation", ""),
                commit=commit,
                seq=event["seq"],
                ts=event["ts"],
                change=pairs.get("change"),
                fate="set_aside",
                gates=journal.latest_gates(record.contract, task, offset, record.seal.length),
            )


def set_aside_tasks(record: Record) -> set[str]:
    with searchable(record) as journal:
        return {landing.task for landing in _set_aside(record, journal)}


def latest_landing(record: Record, task: str) -> Landing | None:
    """Reads back only as far as that commit's own line."""
    with searchable(record) as journal:
        return next(_landings(record, journal, f"{task} "), None)


def was_accepted(record: Record, task: str, delegation: str) -> bool:
    """Whether the task was completed after that landed, whatever an amendment has done since."""
    with searchable(record) as journal:
        landings = journal.backwards(f'"statement":"INTEGRATED: {task} {delegation} ')
        since = next((found.offset for found in landings), 0)
        return any(journal.backwards(f'"statement":"COMPLETED: {task}"', since))


def all_landings(record: Record) -> list[Landing]:
    """Oldest first."""
    with searchable(record) as journal:
        found = [*_landings(record, journal, ""), *_set_aside(record, journal)]
    return sorted(found, key=lambda landing: landing.seq)


def failed_runs(record: Record, landing: Landing, most: int = 10) -> list[Json]:
    """The last few failures between a landing and the runs that stand for it, oldest first."""
    last = {gate["criterion"]: gate["seq"] for gate in landing.gates}
    with searchable(record) as journal:
        events = (found.event for found in journal.backwards(f'"task":"{landing.task}"'))
        runs = (
            gate_facts(event)
            for event in takewhile(lambda event: event["seq"] > landing.seq, events)
            if event["type"] == "gate_run"
            and event["exit_code"]
            and event["seq"] < last.get(event["criterion"], 0)
        )
        return list(islice(runs, most))[::-1]


def current_gates(record: Record, task: str) -> list[Json]:
    """The runs that count for the task now, whichever commit they were for."""
    runs = record.state.attempts[task]["runs"] if task in record.state.attempts else {}
    with searchable(record) as journal:
        gates = journal.latest_gates(record.contract, task, 0, record.seal.length)
    return [gate for gate in gates if gate["criterion"] in runs]
