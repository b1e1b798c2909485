"""Runs the checks of `doctor` in order. They change nothing, and one failure hides no other."""

from collections.abc import Callable

from dwp_git import notices
from dwp_git.errors import DwpError
from dwp_git.flows.doctor import environments, setup, work
from dwp_git.flows.doctor.findings import Finding, Findings, from_error, ok, problem
from dwp_git.git.repository import Repository

_CHECKS: dict[str, Callable[[Repository], Findings]] = {
    "git": setup.check_git,
    "hooks": setup.check_hooks,
    "config": setup.check_config,
    "addons": setup.check_addons,
    "agents": setup.check_agents,
    "store": work.check_store,
    "pool": work.check_pool,
    "packages": environments.check_environments,
    "delegates": work.check_supervisors,
}


def examine(repo: Repository) -> dict[str, list[Finding]]:
    return {area: _findings(repo, area) for area in _CHECKS}


def _findings(repo: Repository, area: str) -> list[Finding]:
    found: list[Finding] = []
    try:
        with notices.working(f"checking {area}"):
            found += _CHECKS[area](repo)
    except DwpError as error:
        found.append(from_error(error))
    except OSError as error:
        found.append(problem(str(error)))
    return found or [ok("none")]
