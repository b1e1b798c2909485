"""Choosing the dependencies for a worktree, and installing them if nobody has yet.

A commit that declares what the user has installed gets a copy of the user's environment. For any
other, the installer or `dwp.setup` runs once, in a worktree of its own, and the result is stored.
It serves every commit that has the same manifests, and the same of whatever else `dwp.setup` read.
"""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from dwp_git import notices
from dwp_git.errors import TIMED_OUT, DwpError
from dwp_git.flows.activity import activity
from dwp_git.flows.checks.running import run_check, tail
from dwp_git.git.repository import Repository
from dwp_git.pool.environments.installs import Installs, Source
from dwp_git.pool.environments.mirror import Mirror
from dwp_git.pool.environments.project import Place, WorktreeUser, digest
from dwp_git.pool.environments.relocation import to_worktree
from dwp_git.pool.environments.setup_watch import SetupWatch
from dwp_git.pool.environments.store import (
    DependencySet,
    DependencyStore,
    StoreDamaged,
    walk,
)
from dwp_git.pool.environments.survey import survey_of
from dwp_git.pool.includes import included_files
from dwp_git.pool.pool import Pool
from dwp_git.pool.private.repository import PrivateRepository
from dwp_git.pool.trash import delete_now
from dwp_git.pool.worktree import Checkout

# The manifests of ecosystems that have no module, for which `dwp.setup` is the installer.
_OTHER_MANIFESTS = (
    *("*.lock", "*.lockfile", "*-lock.json", "Gemfile", "*.gemspec", "composer.json", "Pipfile"),
    *("environment.yml", "pom.xml", "*.gradle", "*.gradle.kts", "mix.exs", "*.csproj"),
    *("pubspec.yaml", "Package.swift", "Package.resolved", "deno.json"),
)
_MACHINE_TROUBLE = re.compile(
    r"ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONNRE|ENETUNREACH|failure in name resolution|dns error"
    r"|Could not resolve host|Network is unreachable|Connection (refused|reset|timed out)"
    r"|All attempts to connect|No space left|^(/bin/)?sh: .*(: |command )not found$"
)


class SetupFailed(DwpError):
    """A worktree's set-up command, installer or post-checkout hook failed."""

    # True if the commit changed what the set-up needs, so that the fault is likely the commit's.
    blames_commit = False

    @property
    def blames_machine(self) -> bool:
        """Returns whether its output says that network, disk space or the installer is lacking."""
        return any(map(_MACHINE_TROUBLE.search, self.details))


class SetupStep(NamedTuple):
    """A command that prepares a worktree."""

    name: str
    command: str
    hint: str
    folder: str = ""


class Preparation:
    """Gives the worktrees of one pool folder their dependencies and variables."""

    def __init__(self, repo: Repository, pool_folder: str, timeout: float, task: str | None):
        self.repo, self.timeout, self.task = repo, timeout, task
        self.survey = survey_of(repo)
        self.store = DependencyStore(pool_folder)
        command = repo.setting("dwp.setup")
        hint = "mend the command: git config dwp.setup COMMAND"
        self.setup = SetupStep("dwp.setup", command, hint) if command else None

    def provide(self, checkout: Checkout, source: Source) -> DependencySet:
        """Puts the dependencies that `source` declares into the worktree."""
        with suppress(StoreDamaged):  # the store has forgotten the set, and makes it again
            return self._mirror(checkout, self._set_for(source))
        return self._mirror(checkout, self._set_for(source))

    def setup_in_place(self, provided: DependencySet) -> SetupStep | None:
        """Returns `dwp.setup`, if no stored result can stand in for it."""
        return self.setup if provided.is_incomplete else None

    def prepare(self, place: Place, revision: str) -> None:
        for demand in self.survey.demands(revision):
            demand.project.prepare(place)

    def variables(self, place: Place, revision: str) -> dict[str, str]:
        variables = self.survey.relocation.variables(place.worktree, os.environ)
        variables["GIT_CONFIG_GLOBAL"] = PrivateRepository(self.repo, place.worktree).global_config
        for demand in reversed(self.survey.demands(revision)):  # outer projects have the last word
            variables |= demand.project.variables(place, {**os.environ, **variables})
        return variables

    def run(self, step: SetupStep, worktree: str, variables: dict[str, str]) -> None:
        with activity(self.repo, f"running {step.name}", self.task):
            folder = os.path.join(worktree, step.folder)
            ran = run_check(
                self.repo, step.command, folder, self.timeout, variables, announce=False
            )
        if ran.exit_code:
            late = f"took more than {self.timeout:g} s" if ran.exit_code == TIMED_OUT else None
            message = f"{step.name} {late or f'exited {ran.exit_code}'}"
            raise SetupFailed(message, details=tail(ran.log).splitlines(), hint=step.hint)

    def _mirror(self, checkout: Checkout, dependencies: DependencySet) -> DependencySet:
        with notices.working("copying dependencies"):
            Mirror(checkout).fill(self.store, dependencies)
        return dependencies

    def _set_for(self, source: Source) -> DependencySet:
        with notices.working("reading your dependencies"):
            users = self.survey.stored(self.store)
        key = self._key(source.revision)
        if key is None:
            return users
        installs = Installs(self.repo, self.store, digest(f"{users.name} {key}".encode()))
        head = self.survey.reader.head
        base = source.accepted or head
        source = source._replace(accepted=base)
        with self.store.lock(installs.prefix):
            if not (known := installs.trusted(source, head)):
                # What is installed at the accepted commit can serve every task.
                first = Source(base, None, base) if self._key(base) == key else source
                known = [self._install(installs.name_for(first), first, users)]
        if found := installs.fitting(known, source.revision):
            return found
        with self.store.lock(name := installs.name_for(source)):
            return self.store.load(name) or self._install(name, source, users)

    def _key(self, revision: str) -> str | None:
        """Returns text that differs if the manifests do, or None if no install is due."""
        if self.setup:
            included = {path: _stamp(path) for path in included_files(self.repo)}
            return ascii([self.setup.command, *self._files_of_setup(revision), included])
        demands = self.survey.demands(revision)
        due = [(each.project.folder, each.declared) for each in demands if each.installer]
        return ascii(due) if due else None

    def _files_of_setup(self, revision: str) -> tuple[dict[str, str], dict[str, str]]:
        """Returns the blobs of the manifests, and of the scripts that `dwp.setup` names."""
        assert self.setup
        reader, patterns = self.survey.reader, (*self.survey.patterns, *_OTHER_MANIFESTS)
        scripts = _paths_in(self.setup.command)
        return reader.blobs(revision, patterns), reader.blobs(revision, scripts)

    def _install(self, name: str, source: Source, users: DependencySet) -> DependencySet:
        with Pool(self.repo).borrowed(source.commit) as path:
            checkout = Checkout(self.repo, path)
            if source.tree:
                checkout.lay(source.commit, source.tree)
            self._mirror(checkout, users)
            place = Place(path, fresh_scratch(checkout), users.roots, WorktreeUser.SET_UP)
            self.prepare(place, source.revision)
            try:
                described = self._run_install(name, checkout, place, source)
            except SetupFailed as failure:
                failure.blames_commit = not source.is_accepted
                raise
            files = (
                (file, os.path.join(path, file))
                for root in described.roots
                for file in walk(os.path.join(path, root), root)
            )
            # The worktree's name is unique, so wherever a file has it, the file means the worktree.
            return self.store.add(described, files, to_worktree([path]), lambda _: True)

    def _run_install(
        self, name: str, checkout: Checkout, place: Place, source: Source
    ) -> DependencySet:
        """Runs `dwp.setup` or the installers, and returns what there is to store."""
        path, revision = place.worktree, source.revision
        variables = self.variables(place, revision)

        def installed() -> list[str]:
            demands = self.survey.demands(revision)
            return sorted({root for each in demands for root in each.project.installed(path)})

        if self.setup:
            manifests, scripts = self._files_of_setup(revision)
            watch = SetupWatch(checkout, place.provided, manifests, scripts)
            self.run(self.setup, path, variables)
            return watch.result(name, installed)
        for step in self._installers(revision, path):
            self.run(step, path, variables)
        roots = installed()
        return DependencySet(name, roots, roots)

    def _installers(self, revision: str, worktree: str) -> Iterator[SetupStep]:
        hint = "mend what it names, or give the command that installs: git config dwp.setup COMMAND"
        for demand in self.survey.demands(revision):
            project = demand.project
            if demand.installer and os.path.isdir(os.path.join(worktree, project.folder)):
                name = f"the installer for {project.title}"
                yield SetupStep(name, demand.installer, hint, project.folder)


def fresh_scratch(checkout: Checkout) -> str:
    """Returns an emptied folder for what is installed outside the worktree."""
    scratch = os.path.join(checkout.state_folder, "scratch")
    if os.path.lexists(scratch):
        delete_now([scratch])
    return scratch


def _stamp(path: str) -> tuple[int, int]:
    facts = os.lstat(path)
    return facts.st_mtime_ns, facts.st_size


def _paths_in(command: str) -> tuple[str, ...]:
    """Returns the words of a shell command, any of which may be a script of the project's."""
    with suppress(ValueError):
        return tuple(word.strip(";").removeprefix("./") for word in shlex.split(command))
    return ()


def install_advice(repo: Repository, before: str, after: str) -> list[str]:
    """Returns a sentence for each install that the user needs between two commits."""
    survey = survey_of(repo)
    earlier = {each.project.title: each.declared for each in survey.demands(before)}
    return [
        f"The {project.name} dependencies changed. To install them: {command}"
        for project, _, declared in survey.demands(after)
        if declared != earlier.get(project.title, {}) and (command := project.advice(declared))
    ]
