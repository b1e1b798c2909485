"""Journals as long work leaves them, written by the real writer under all of its rules."""

from contextlib import AbstractContextManager, chdir
from pathlib import Path
from random import Random

from dwp_git.flows import budget
from dwp_git.flows.delegation.ending_event import add_ending, result_path
from dwp_git.flows.delegation.launching.prompting import PromptInput, build_prompt
from dwp_git.flows.delegation.lookup import Target
from dwp_git.flows.delegation.run_folder import ensure_clone_id
from dwp_git.flows.plan.create import create_plan
from dwp_git.flows.task.snapshot import task_snapshot_of
from dwp_git.flows.task.start import add_start, start_event
from dwp_git.git.checkout.snapshot import Snapshot
from dwp_git.git.repository import find_repository
from dwp_git.model.canonical import digest, pretty
from dwp_git.model.journal.events import TOOL, event, observation, prompt_path
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.secrets import Masker
from dwp_git.record.provenance.landings import integration_record
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import WriteAction, writing
from speed.calls import git, unhooked
from speed.shapes import check_of, result_file, sentence
from speed.trees import stage


def open_plan(root: Path, name: str) -> Plan:
    with chdir(root):
        return Plan(find_repository(), name)


def write_to(plan: Plan) -> AbstractContextManager[Batch]:
    return writing(plan, WriteAction("authorize", "write the benchmark's input"))


class History:
    """Creates a plan and works on it. Each try at a task is one sealed write."""

    def __init__(self, root: Path, random: Random, plan_file: Path):
        self.root, self.random = root, random
        with chdir(root):
            self.plan = open_plan(root, create_plan(str(plan_file)).contract.plan)
        self._look()

    def _look(self) -> None:
        head, tree = git(self.root, "rev-parse", "HEAD", "HEAD^{tree}").run().split()
        self.snapshot = Snapshot(head, tree, [])

    def work(self, tasks: list[str], events: int, *, commits: bool) -> None:
        """Completes the tasks, each after as many failed tries as its share of `events` allows."""
        for number, task in enumerate(tasks, 1):
            self.task_snapshot = task_snapshot_of(self.plan, task, self.snapshot)
            self.prompt = b""
            while self.plan.state.count < events * number // len(tasks) - 10:
                with write_to(self.plan) as batch:
                    self._fail(batch, task)
            with write_to(self.plan) as batch:
                name = self._delegate(batch, task, "completed")
                if commits:
                    self._land(batch, task, name)
                self._gate(batch, task, 0)
                batch.add(observation(f"COMPLETED: {task}"))

    def _fail(self, batch: Batch, task: str) -> None:
        state = self.random.choices(("completed", "failed", "cancelled"), (7, 2, 1))[0]
        self._delegate(batch, task, state)
        if state == "completed":
            self._gate(batch, task, 1)
        for _ in range(self.random.randint(0, 4)):
            batch.add(observation(sentence(self.random, self.random.randint(5, 40))))
        if self.random.random() < 0.4:
            reason = f"{task} has a criterion that is not satisfied"
            batch.add(
                event("refusal", TOOL, stage="gate", subject=f"complete {task}", reason=reason)
            )

    def _delegate(self, batch: Batch, task: str, state: str) -> str:
        add_start(batch, start_event(self.plan, task, self.task_snapshot))
        name, worktree = f"d{self.random.getrandbits(80):020x}", "../project.dwp/1"
        self.prompt = self.prompt or build_prompt(
            self.plan, batch, PromptInput(task, worktree), Masker([])
        )
        prompt = self.prompt + f"\n{sentence(self.random, 30)}\n".encode()
        batch.attach(prompt_path(name), prompt)
        clone = ensure_clone_id(self.plan.repo)
        note = format_pairs(
            base=self.snapshot.head, branch="main", clone=clone, bytes=str(len(prompt))
        )
        how = {"transport": "headless", "via": "local", "kind": "claude", "worktree": worktree}
        launched = event("delegation", task=task, delegation_id=name, state="launched", note=note)
        batch.add(launched | how | {"prompt_digest": digest(prompt)})
        self._collect(batch, Target(name, task), state)
        return name

    def _collect(self, batch: Batch, target: Target, state: str) -> None:
        cost, tokens = self.random.randint(1, 90) / 100, self.random.randint(1_000, 90_000)
        result = {
            "state": state,
            "text": sentence(self.random, 80),
            "error": "the agent exited 1" if state == "failed" else None,
            "changed_paths": [result_file(target.task)],
            "usage": {"cost_usd": cost, "tokens": tokens},
        }
        path = result_path(target.id)
        add_ending(batch, target, state, path, pretty(result))
        if state != "cancelled":
            budget.record_usage(batch, "USD", cost, f"the report of {target.id}", path)
            budget.record_usage(batch, "tokens", tokens, f"the report of {target.id}", path)

    def _land(self, batch: Batch, task: str, name: str) -> None:
        stage(self.root, result_file(task), f"done {name}\n")
        trailers = f"DWP-Plan: {self.plan.name}\nDWP-Task: {task}\nDWP-Delegation: {name}"
        unhooked(self.root, "commit", "--quiet", "-m", f"Do {task}", "-m", trailers).run()
        parent = self.snapshot.head
        self._look()
        self.task_snapshot = task_snapshot_of(self.plan, task, self.snapshot)
        landed, files = integration_record(self.plan.repo, task, name, parent, self.snapshot.head)
        batch.files.update(files)
        batch.add(landed)

    def _gate(self, batch: Batch, task: str, exit_code: int) -> None:
        lines = (sentence(self.random, 8) for _ in range(self.random.randint(3, 80)))
        log, criterion = "\n".join(lines).encode(), f"AC-{task.removeprefix('T-')}"
        path = f"gates/{task}/{batch.next_seq}-{criterion}.log"
        batch.attach(path, log)
        head, tree, _ = self.snapshot
        note = format_pairs(
            commit=head, tree=tree, log=digest(log), surface=self.task_snapshot.digest
        )
        ran = {"command": check_of(task), "cwd": ".", "exit_code": exit_code}
        evidence = {"trust": "observed", "evidence_path": path, "note": note}
        run = event("gate_run", TOOL, task=task, criterion=criterion, timeout_seconds=600)
        batch.add(run | ran | evidence)
