"""Says which paths are a task's work, and which it may change."""

from functools import cache

from dwp_git.model.paths.patterns import Surface
from dwp_git.model.plan.contract import Contract


@cache
def _compiled(patterns: tuple[str, ...]) -> Surface:
    return Surface(patterns)


def surface_of(contract: Contract, task: str) -> Surface:
    return _compiled(tuple(contract.surface(task)))


def is_generated(contract: Contract, path: str) -> bool:
    return _compiled(tuple(contract.generated)).covers(path)


def is_work(contract: Contract, path: str) -> bool:
    """Returns whether a path is neither one of our files nor generated, by the plan's word."""
    return path.partition("/")[0].lower() != ".dwp" and not is_generated(contract, path)


def on_surface(contract: Contract, task: str, paths: list[str]) -> list[str]:
    surface = surface_of(contract, task)
    return [path for path in paths if surface.covers(path) and is_work(contract, path)]


def surface_with_shared(contract: Contract, task: str) -> Surface:
    return _compiled((*contract.surface(task), *contract.shared))


def may_change(contract: Contract, task: str, path: str) -> bool:
    return surface_with_shared(contract, task).covers(path) and is_work(contract, path)


def is_shared(contract: Contract, path: str) -> bool:
    return _compiled(tuple(contract.shared)).covers(path)
