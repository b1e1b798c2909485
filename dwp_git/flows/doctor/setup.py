"""Checks of the set-up: git, hooks, config, addons and agents."""

import os
import re
import shlex
from collections.abc import Callable

from dwp_git.agents.agent import Request
from dwp_git.agents.choosing import choose_agent
from dwp_git.agents.transports.local import configured_kinds
from dwp_git.errors import DwpError
from dwp_git.files import read_bytes
from dwp_git.flows.doctor.findings import Findings, from_error, ok, problem, warning
from dwp_git.flows.setup.init import is_ignored
from dwp_git.git.checkout.operations import require_no_operation
from dwp_git.git.hooks.check import guard_off
from dwp_git.git.repository import Repository
from dwp_git.host.abilities import Abilities, declared_addons, examine_addons
from dwp_git.host.config import REPOSITORY_FILE, USER_FILE, read_config
from dwp_git.host.descriptors import descriptor_path
from dwp_git.model.canonical import parse_json
from dwp_git.validation import schema_problems

_OLDEST_GIT = (2, 39)
_NUMBERS = ("dwp.maxDelegates", "dwp.maxIdleWorktrees")


def check_git(repo: Repository) -> Findings:
    version = repo.git.text("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        yield problem(f"{version} is too old", "install git 2.39 or newer")
    else:
        yield ok(version)
    needs: list[Callable[[], object]] = [
        repo.head,
        lambda: repo.identity,
        lambda: require_no_operation(repo),
    ]
    for need in needs:
        try:
            need()
        except DwpError as error:
            yield from_error(error)


def check_hooks(repo: Repository) -> Findings:
    off = guard_off(repo)
    yield problem(f"the guard is off: {off.why}", off.fix) if off else ok("the guard is on")


def check_config(repo: Repository) -> Findings:
    found = [problem(text, _edit(repo, text)) for text in read_config(repo.root).problems]
    if not is_ignored(repo, ".dwp/anything"):
        found.append(warning("git has no ignore rules for .dwp/", "git dwp init"))
    elif is_ignored(repo, REPOSITORY_FILE):
        found.append(warning(f"git ignores {REPOSITORY_FILE}", "git dwp init"))
    for key in _NUMBERS:
        try:
            repo.number(key.lower(), 0)
        except DwpError:
            found.append(problem(f"{key} is not a number", f"git config {key} 8"))
    yield from found or [ok("nothing is malformed")]


def _edit(repo: Repository, text: str) -> str:
    from_here = shlex.quote(os.path.relpath(os.path.join(repo.root, REPOSITORY_FILE)))
    return f"${{EDITOR:-vi}} {USER_FILE if text.startswith(USER_FILE) else from_here}"


def check_addons(repo: Repository) -> Findings:
    for addon in examine_addons(read_config(repo.root), repo.root):
        key = addon.key
        if addon.descriptor and _descriptor_problems(key):
            yield problem(f"{descriptor_path(key)} is damaged", "install git dwp again")
        elif addon.problem:
            yield problem(addon.problem, f"install it, or: git dwp config disable {key}")
        else:
            yield ok(f"{key} is {addon.state}" + (f": {addon.reason}" if addon.reason else ""))
    if not _transports(repo):
        text = "no transport is enabled, so no task can be delegated"
        yield warning(text, "git dwp config enable local")


def _transports(repo: Repository) -> list[str]:
    """Returns the enabled transports without printing the config's warnings, which are findings."""
    return Abilities({}, declared_addons(read_config(repo.root))).enabled_transports


def _descriptor_problems(key: str) -> list[str]:
    return schema_problems("descriptor", parse_json(read_bytes(descriptor_path(key))))


def check_agents(repo: Repository) -> Findings:
    """Reports whether each configured agent could be launched. None is started."""
    transports = _transports(repo)
    if "local" not in transports:
        return
    default = repo.setting("dwp.agent")
    for kind in [None, *(kind for kind in configured_kinds(repo) if kind != default)]:
        try:
            agent = choose_agent(repo, Request("local", kind))
        except DwpError as error:
            if kind is None and default and transports == ["local"]:
                yield from_error(error)
            else:  # a launch can name another agent or transport
                yield warning(f"{kind}: {error}" if kind else str(error), error.hint)
        else:
            yield ok(f"{kind} can be started" if kind else f"the default agent is {agent.kind}")
