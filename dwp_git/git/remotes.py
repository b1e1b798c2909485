"""Exchanging named refs with a remote, and nothing that the user's settings would add to them."""

import os
import re
from collections.abc import Sequence

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.git.process import GitError
from dwp_git.git.repository import Repository

_LOCKED_REF = re.compile(r"cannot lock ref '(\S+)': Unable to create '(.*\.lock)': File exists")


def default_remote(repo: Repository, *, pushing: bool) -> str:
    """Returns the remote that `git push` or `git fetch` would use, or else the only one."""
    names, branch = repo.git.text("remote").split(), f"branch.{repo.branch()}"
    keys = [f"{branch}.pushremote", "remote.pushdefault"] if pushing else []
    for name in (*map(repo.setting, [*keys, f"{branch}.remote"]), "origin"):
        if name in names:
            return str(name)
    if len(names) == 1:
        return names[0]
    if names:
        raise WrongUsage(
            "this repository has several remotes",
            details=names,
            hint=f"name one: git dwp sync {names[0]}",
        )
    raise DwpError("this repository has no remote", hint="add one: git remote add origin URL")


class Remote:
    """A configured remote or a URL. No method forces, deletes or prunes a ref."""

    def __init__(self, repo: Repository, name: str):
        self.repo = repo
        self.name = name

    def _run(self, *arguments: str, hint: str, stdin: bytes = b"", **env: str) -> str:
        try:
            return self.repo.git.text(*arguments, stdin=stdin, env=env)
        except GitError as error:
            error.hint = hint
            raise

    def refs(self, *prefixes: str) -> dict[str, str]:
        patterns = (f"{prefix}*" for prefix in prefixes)
        hint = "check the remote's name and address: git remote -v"
        listed = self._run("ls-remote", "--refs", "--", self.name, *patterns, hint=hint)
        rows = (line.split("\t") for line in listed.split("\n") if line)
        return {ref: commit for commit, ref in rows if ref.startswith(prefixes)}

    def fetch(self, refs: list[str]) -> None:
        """Downloads the objects of `refs`. No local ref moves, since they are not verified yet."""
        if refs:
            self._run(
                *("fetch", "--quiet", "--stdin", "--refmap=", "--no-write-fetch-head", "--no-tags"),
                *("--no-prune", "--no-filter", "--no-recurse-submodules", "--no-auto-gc"),
                *("--", self.name),
                stdin="".join(f"{ref}\n" for ref in refs).encode(errors="surrogateescape"),
                hint="run it again: git dwp sync",
            )

    def push(self, groups: Sequence[dict[str, str]]) -> None:
        """Moves each ref to its commit, which the caller has verified.

        All move at once where the remote can do that. Elsewhere the groups go in order, and the
        first that fails stops the rest.
        """
        try:
            self._push({ref: new for group in groups for ref, new in group.items()}, "--atomic")
        except GitError as error:
            # The rest of "the receiving end does not support --atomic push" may be translated.
            if not any("--atomic" in line for line in error.details):
                raise
            for group in groups:
                self._push(group, "--no-atomic")

    def _push(self, commits: dict[str, str], atomicity: str) -> None:
        if not commits:
            return
        mirrors = f"remote.{self.name}.mirror" in self.repo.config
        try:
            self._run(
                *(("-c", f"remote.{self.name}.mirror=false") if mirrors else ()),
                *("push", "--quiet", atomicity, "--no-follow-tags", "--recurse-submodules=no"),
                *("--", self.name, *(f"{commit}:{ref}" for ref, commit in commits.items())),
                hint="mend what git names, then: git dwp sync",
                DWP_PUSH_IS_VERIFIED="1",
            )
        except GitError as error:
            _explain_locks(error)
            raise


def _explain_locks(error: GitError) -> None:
    """Rewords the error of a push that found lock files on the remote."""
    if locks := dict(_LOCKED_REF.findall("\n".join(error.details))):
        error.message = f"the remote has a lock on {', '.join(locks)}"
        error.details = [os.path.normpath(path) for path in locks.values()]
        error.hint = (
            "if no push is under way there, a git process crashed and left it: "
            "have that file deleted on the remote, then: git dwp sync"
        )
