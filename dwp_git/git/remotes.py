"""Exchanging named refs with a remote, and nothing that the user's settings would add to them."""

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.git.process import GitError
from dwp_git.git.repository import Repository


def default_remote(repo: Repository, *, pushing: bool) -> str:
    """Where `git push` or `git fetch` would go, else the only one."""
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
    """`name` is a configured remote or a URL. Nothing here forces, deletes or prunes a ref."""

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
        """Brings their objects here, and moves no ref: they have not been checked yet."""
        if refs:
            self._run(
                *("fetch", "--quiet", "--stdin", "--refmap=", "--no-write-fetch-head", "--no-tags"),
                *("--no-prune", "--no-filter", "--no-recurse-submodules", "--no-auto-gc"),
                *("--", self.name),
                stdin="".join(f"{ref}\n" for ref in refs).encode(errors="surrogateescape"),
                hint="run it again: git dwp sync",
            )

    def push(self, commits: dict[str, str]) -> None:
        """Moves all of these refs forward, or none. The caller has verified what they hold."""
        if commits:
            mirrors = f"remote.{self.name}.mirror" in self.repo.config
            self._run(
                *(("-c", f"remote.{self.name}.mirror=false") if mirrors else ()),
                *("push", "--quiet", "--atomic", "--no-follow-tags", "--recurse-submodules=no"),
                *("--", self.name, *(f"{commit}:{ref}" for ref, commit in commits.items())),
                hint="nothing was pushed; mend what git names, then: git dwp sync",
                DWP_PUSH_IS_VERIFIED="1",
            )
