"""Which commits HEAD does not reach: they were reset away, or are on another branch."""

from dwp_git.git.repository import Repository


class AbsentCommits:
    """Git searches from now on, while the caller does its other work."""

    def __init__(self, repo: Repository, commits: list[str]):
        self._repo, self._commits = repo, commits
        self._search = repo.git.start("rev-list", *commits, "^HEAD", "--") if commits else None

    def found(self) -> set[str]:
        if self._search is None:
            return set()
        commits, listed = set(self._commits), self._search.finish(check=False)
        if listed.returncode == 0:
            return commits.intersection(listed.stdout.decode().split())
        asked = "".join(f"{commit}\n" for commit in commits).encode()
        known = self._repo.git.text("cat-file", "--batch-check=%(objectname)", stdin=asked)
        present = commits.intersection(known.split("\n"))
        if present == commits:  # so it is HEAD that git does not know
            return commits
        return (commits - present) | AbsentCommits(self._repo, list(present)).found()
