"""A journal built in memory, by the writer's own rules, with no repository."""

import pytest

from dwp_git.model.canonical import digest
from dwp_git.model.journal import evidence, fold
from dwp_git.model.journal.events import METER, TOOL, event, human, observation
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.journal.state import State
from dwp_git.model.plan.amendments import amendment_event, compare
from dwp_git.model.plan.contract import SIGNOFF_COMMAND, Contract, schema_url
from dwp_git.model.plan.drafts import compile_plan
from dwp_git.model.plan.file import read_plan_file
from dwp_git.model.queue import readiness
from dwp_git.model.views.context import manifest
from dwp_git.record.store.batch import Batch, Refused
from support.plan_files import AROUND, HEAD

COMMIT = "c" * 40
CLEAN = {"revision": COMMIT, "dirty": ""}
DELEGATE = "delegate = true\n"
CONTROLLED = {"control": "regression", "check_artifacts": ["check.sh"]}


def invariant(name, check=None):
    table = f'[[invariant]]\nid = "{name}"\nstatement = "It holds."\n'
    return table + (f'check = "{check}"\n' if check else "")


def limit(name, most, unit, reserve=0):
    return f'[[limit]]\nid = "{name}"\nlimit = {most}\nunit = "{unit}"\nreserve = {reserve}\n'


def contract_of(tables, generation="v7", edit=None):
    """`edit` changes the document into one that no plan file gives."""
    plan = read_plan_file(HEAD + tables, "plan.toml", AROUND)
    draft = compile_plan(plan, AROUND, "Ann", "2020-01-01T00:00:00Z", generation)
    if edit:
        edit(draft.document)
    return draft.with_fields().contract


def accepting(*trusts):
    def edit(document):
        document["acceptance"]["criteria"][0]["accepted_evidence"] = list(trusts)

    return edit


def refused(step, *arguments, **options):
    """The names of the rules that refuse the step."""
    with pytest.raises(Refused) as raised:
        step(*arguments, **options)
    return {obstacle.rule for obstacle in raised.value.obstacles}


def adaptation(task, trigger, kind="retry", **fields):
    texts = ("authority", "evidence_artifact", "hypothesis", "action", "rationale")
    return {
        **dict.fromkeys(texts, "some words"),
        "kind": kind,
        "decision": "authorized",
        "trigger_observation": trigger,
        "affected_tasks": [f"T-{task}"],
        "affected_criteria": [],
        "evidence_invalidated": [],
        "evidence_preserved": [],
        **fields,
    }


class History:
    """Tasks and criteria are named without `T-` and `AC-`. `ours=False` is another tool's."""

    def __init__(self, tables, *, approved=True, ours=True, **options):
        self.batch = Batch(contract_of(tables, **options), State())
        self.state, self.events, self.ours = self.batch.state, self.batch.events, ours
        if approved:
            self.approve()

    @property
    def contract(self):
        return self.batch.contract

    def add(self, new):
        return self.batch.add(new, ours=self.ours)

    def approve(self, actor=None):
        fields = {"authority": "Ann", "mechanism": "plan_authorship", "plan_digest": "0" * 64}
        return self.add(event("approval", actor or human("Ann"), **fields))

    def adopt(self):
        self.add(observation("ADOPTED: their events", TOOL))
        self.ours = True

    def amend(self, tables, authority="Ann"):
        new = contract_of(tables)
        revision = {"revision": self.contract.revision + 1}
        self.amend_to(Contract(new.document | revision, new.extras), authority)

    def amend_to(self, new, authority="Ann"):
        old = self.contract
        self.add(amendment_event(new, compare(old, new), "A better plan", authority))
        self.batch.contract = new
        self.approve()

    def start(self, task, fingerprint=CLEAN):
        note = format_pairs(tree="t0", surface="s0") if self.ours else None
        start = event("task_start", task=f"T-{task}", fingerprint=fingerprint, note=note)
        if self.ours:
            self.batch.require(self.batch.objections(start))
            self.add(readiness.selection(self.contract, self.state, f"T-{task}"))
        return self.add(start)

    def gate(self, task, exit_code=0, *, criterion=None, tree="t1", **fields):
        task, criterion = f"T-{task}", f"AC-{criterion or task}"
        run = {
            "task": task,
            "criterion": criterion,
            "command": self.contract.checks(task).get(criterion, "true"),
            "cwd": ".",
            "timeout_seconds": 600,
            "exit_code": exit_code,
            "trust": "observed",
            "evidence_path": "gates/a.log",
            "note": format_pairs(tree=tree, surface="s1") if self.ours else None,
        }
        return self.add(event("gate_run", **{"actor": TOOL} | run | fields))

    def sign(self, task, **fields):
        signed = {"actor": human("Ann"), "command": SIGNOFF_COMMAND, "trust": "asserted"}
        return self.gate(task, **signed | fields)

    def control(self, task, old="FAIL", new="PASS", tree="t1", **fields):
        pair = {
            "criterion": f"AC-{task}",
            "check_artifacts": ["check.sh"],
            "starting_fingerprint": self.state.attempts[f"T-{task}"].fingerprint,
            "old_leg": {"available": bool(old)} | ({"outcome": old} if old else {}),
            "new_leg": {"outcome": new, "log": "gates/a.log"},
            "verdict": evidence.control_verdict(old, new),
            "trust": "observed",
            "evidence_path": "gates/a.log",
            "note": format_pairs(task=f"T-{task}", tree=tree, surface="s1"),
        }
        return self.add(event("control_pair", TOOL, **pair | fields))

    def say(self, statement, **fields):
        return self.add(observation(statement, **fields))

    def check_invariant(self, name, task, verdict="pass"):
        note = format_pairs(task=f"T-{task}", surface="s1")
        seen = {"actor": TOOL, "trust": "observed", "evidence_path": "gates/i.log", "note": note}
        return self.say(f"INV-{name}: {verdict}", **seen)

    def complete(self, task):
        return self.say(f"COMPLETED: T-{task}")

    def finish(self, task):
        self.start(task)
        self.gate(task)
        self.complete(task)

    def reconcile(self, criterion, authority):
        trigger = f"AC-{criterion} was closed by hand"
        return self.add(event("reconciliation", trigger=trigger, editor="Bo", authority=authority))

    def delegation(self, task, name, state="launched", **fields):
        same = {"task": f"T-{task}", "transport": "headless", "via": "local", "worktree": "../w"}
        own = {"prompt_digest": digest(b"")} if state == "launched" else {}
        if state in ("completed", "failed"):
            own = {"result_path": "result.json", "result_digest": digest(b"")}
        return self.add(event("delegation", delegation_id=name, state=state) | same | own | fields)

    def land(self, task, name):
        self.delegation(task, name)
        self.delegation(task, name, "completed")
        self.say(f"INTEGRATED: T-{task} {name} {COMMIT}")

    def adapt(self, task, trigger=None, kind="retry", **fields):
        trigger = trigger or self.say("It did not work")["seq"]
        return self.add(event("adaptation", **adaptation(task, trigger, kind, **fields)))

    def sample(self, value, unit="USD", **fields):
        seen = {"actor": METER, "source": "meter", "trust": "observed", "evidence_path": "m.json"}
        return self.add(event("resource_sample", value=value, unit=unit, **seen | fields))

    def skip_to(self, ts):
        """An event at that time, which the writer's clock would not give."""
        envelope = {"schema": schema_url("journal-event", "v7"), "seq": self.batch.next_seq}
        fold.apply(self.contract, self.state, observation("Later") | envelope | {"ts": ts})

    def closure(self, task, criterion=None):
        return evidence.closure(self.contract, self.state, f"T-{task}", f"AC-{criterion or task}")

    def satisfied(self, task, criterion=None):
        return self.closure(task, criterion).satisfied

    def status(self, task):
        return self.state.status(f"T-{task}")

    def manifest(self, task, files=None):
        return manifest(self.contract, self.state, f"T-{task}", files or {}, lambda path: True)
