"""Each writing command's action, as its refusals are told and recorded."""

from dwp_git.errors import CompletionRefused, DelegationRefused, DwpError
from dwp_git.model.plan.contract import Contract
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.process.masking import current_masker
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.writer import WriteAction


def masked(text: str) -> str:
    return current_masker().mask(text)


def amended_since(contract: Contract, batch: Batch) -> Obstacles:
    """Yields an obstacle if `contract` was amended before the command took the lock."""
    if batch.contract.id != contract.id:
        text = f"revision {batch.contract.revision} of the plan became live meanwhile"
        yield Obstacle("live-contract", text, "run the command again")


def starting(task: str) -> WriteAction:
    return WriteAction("task_start", f"start {task}", DwpError, masked)


def gating(task: str) -> WriteAction:
    return WriteAction("gate", f"gate {task}", DwpError, masked)


def completing(task: str) -> WriteAction:
    return WriteAction("gate", f"complete {task}", CompletionRefused, masked)


def delegating(verb: str, task: str) -> WriteAction:
    return WriteAction("dispatch", f"{verb} an agent for {task}", DelegationRefused, masked)


def authorizing(subject: str) -> WriteAction:
    return WriteAction("authorize", subject, DwpError, masked)
