"""The values that a shell offers for an option: tasks, plans and the like."""

from dwp_git.agents.presets import PRESETS
from dwp_git.agents.transports.local import configured_kinds
from dwp_git.errors import DwpError
from dwp_git.flows.opening import choose_plan
from dwp_git.git.repository import find_repository
from dwp_git.host.abilities import enabled_transports
from dwp_git.host.names import ADDONS
from dwp_git.record.store.files import plan_names
from dwp_git.record.store.plan import Plan

Suggestions = dict[str, str]

VALUES = ("-t", "--task", "--criterion", "--id", "--plan", "--kind", "--via", "--enable")


def suggest_values(option: str, start: str, plan: str | None) -> Suggestions:
    """Returns each value that begins with `start`, with a description.

    It runs and writes nothing.
    """
    try:
        known = _values(option, plan)
    except DwpError:
        return {}
    found = {value: text for value, text in known.items() if value.startswith(start)}
    if found or option not in ("-t", "--task", "--criterion"):
        return found
    short = {value.partition("-")[2]: text for value, text in known.items()}
    return {value: text for value, text in short.items() if value.startswith(start)}


def _values(option: str, plan: str | None) -> Suggestions:
    if option == "--enable":
        return dict.fromkeys(ADDONS, "")
    repo = find_repository()
    if option == "--via":
        return dict.fromkeys(enabled_transports(repo.root), "")
    if option == "--kind":
        return dict.fromkeys([*configured_kinds(repo), *PRESETS], "")
    if option == "--plan":
        return dict.fromkeys(plan_names(repo), "")
    opened = Plan(repo, choose_plan(repo, plan))
    if option == "--id":
        return {name: f"{d.task}, {d.state}" for name, d in opened.state.delegations.items()}
    if option == "--criterion":
        return {name: each["statement"] for name, each in opened.contract.criteria.items()}
    return {name: task["title"] for name, task in opened.contract.tasks.items()}
