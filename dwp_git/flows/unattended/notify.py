"""`dwp.notify`: the user's command that hears when a run first needs a person, and when it ends."""

import json
import os
import signal
import subprocess
from threading import Thread
lazy from tempfile import TemporaryFile

from dwp_git import notices
from dwp_git.flows.delegation.run_folder import clone_id
from dwp_git.flows.run.transitions import TaskState, Transition
from dwp_git.flows.unattended.last_run import Ending
from dwp_git.git.process import clean_environment
from dwp_git.model.canonical import Json
from dwp_git.model.queue.facts import NeedInBrief, NeedKind, need_of
from dwp_git.model.queue.standing import Action, standing_of
from dwp_git.record.store.plan import Plan

_SECONDS = 30
_SETBACKS = (
    TaskState.HELD,
    TaskState.LEFT,
    TaskState.FAILED,
    TaskState.REFUSED,
    TaskState.GATE_FAILED,
)


class Notifier:
    """A context manager around a run, which passes it each transition and sets `ending`.

    A command that fails or hangs is a warning, and never holds up the run's work.
    """

    def __init__(self, plan: Plan):
        self.ending: Ending | None = None
        self._command = plan.repo.setting("dwp.notify")
        self._repo, self._plan = plan.repo, plan.name
        self._first: Thread | None = None

    def on_event(self, transition: Transition) -> None:
        """Sends the run's first setback that only a person can mend, without waiting."""
        if not self._command or self._first or transition.state not in _SETBACKS:
            return
        if need := self._need(transition):
            sentence = f"{transition.task} needs your {need.kind}: {need.text}"
            facts = {"task": transition.task, "needs": need._asdict()}
            self._first = Thread(target=self._send, args=("needs_person", sentence, facts))
            self._first.start()

    def _need(self, transition: Transition) -> NeedInBrief | None:
        """Returns what the task needs of a person, or None if the run can go on with it."""
        plan = Plan(self._repo, self._plan)
        contract, state, task = plan.contract, plan.state, transition.task
        if task not in contract.tasks:  # an amendment has removed it
            return None
        if need := need_of(contract, state, task):
            return need.in_brief()
        standing = standing_of(contract, state, task, clone_id(plan.repo))
        if standing.action is Action.LEAVE and standing.obstacle:
            return NeedInBrief(NeedKind.ANSWER, standing.obstacle.text)
        return (
            NeedInBrief(NeedKind.ANSWER, transition.detail)
            if transition.state is TaskState.LEFT
            else None
        )

    def __enter__(self) -> Notifier:
        return self

    def __exit__(self, *_: object) -> None:
        if self._first:
            self._first.join()
        if ending := self.ending:  # a run that was refused has none
            self._send("ended", ending.text, {"exit": ending.exit, "summary": ending.summary})

    def _send(self, event: str, sentence: str, facts: Json) -> None:
        if not self._command:
            return
        text = f"{self._plan}: {sentence}"
        notice = {"event": event, "plan": self._plan, "repository": self._repo.root, "text": text}
        try:
            problem = _run(self._command, self._repo.root, json.dumps(notice | facts) + "\n")
        except OSError as error:
            problem = f"could not be started: {error.strerror}"
        if problem:
            notices.warn(f"the command of dwp.notify {problem}")


def _run(command: str, folder: str, stdin: str) -> str | None:
    """Runs the user's command, and returns what went wrong, if anything did."""
    # A file, since a pipe would keep us waiting for whatever the command leaves running.
    with TemporaryFile() as errors:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env=clean_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        try:
            process.communicate(stdin.encode(), _SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return f"did not end within {_SECONDS} seconds"
        errors.seek(0)
        said = errors.read(500).decode(errors="replace").strip()
    return f"exited {process.returncode}: {said}".rstrip(": ") if process.returncode else None
