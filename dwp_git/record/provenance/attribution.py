"""Which delegations' work a commit carries. Trailers say where to look, and the journal decides."""

from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from dwp_git.files import list_folder
from dwp_git.git.objects.commits import Commit, is_ancestor
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json
from dwp_git.model.commits.facts import Fate, Landing
from dwp_git.model.commits.matching import AuthoredChange, SealedChange, match_commit, parse_change
from dwp_git.model.commits.trailers import Claim, claims_in
from dwp_git.record.provenance.landings import CHANGES, Record, all_landings, change_of
from dwp_git.record.store.files import store_of


class Relation(StrEnum):
    """What a commit is to the one that landed."""

    ORIGINAL = "original"
    REWRITTEN = "rewritten"  # the same change, in another commit
    SQUASHED = "squashed"  # exactly the sum of several landed changes
    ALTERED = "altered"  # the change, with something added or taken away


class Match(NamedTuple):
    landing: Landing
    relation: Relation
    files: Json  # the delegate's change, under this commit's paths; empty for the original


class _Suspect(NamedTuple):
    """A landing whose change a commit may carry."""

    landing: Landing
    change: SealedChange
    named: bool  # by the commit's trailers


def unbacked(claims: list[Claim], matches: list[Match]) -> list[Claim]:
    """Returns the trailers that none of the matches bears out."""
    return [claim for claim in claims if not any(claim.fits(*m.landing.trailers) for m in matches)]


class Provenance:
    """Matches commits to landings. It opens only those of `plans` that a commit points to."""

    def __init__(self, repo: Repository, plans: list[str], record_of: Callable[[str], Record]):
        self.repo = repo
        self.plans = plans
        self.record_of = cache(record_of)
        self.landings = cache(lambda plan: all_landings(self.record_of(plan)))
        self._by_commit = cache(lambda plan: {each.commit: each for each in self.landings(plan)})
        self._landed_paths = cache(self._read_landed_paths)
        self._changes: dict[tuple[str, int], SealedChange | None] = {}

    def change(self, landing: Landing) -> SealedChange | None:
        """Returns the change that the record has sealed for a landing, if it has it."""
        key = (landing.plan, landing.seq)
        if key not in self._changes:
            self._changes[key] = change_of(self.record_of(landing.plan).store, landing)
        return self._changes[key]

    def _cited(self, commit: Commit) -> list[str]:
        cited = {claim.plan for claim in claims_in(commit.message)}
        return [plan for plan in self.plans if plan in cited]

    def original(self, commit: Commit, plans: list[str] | None = None) -> list[Match]:
        """Returns the landing that made this very commit, without reading a diff."""
        found = (self._by_commit(plan).get(commit.id) for plan in plans or self._cited(commit))
        return [Match(landing, Relation.ORIGINAL, {}) for landing in found if landing]

    def rewritten(self, commit: Commit, files: Json) -> list[Match]:
        """Returns the landings whose changes are in `files`, which is the commit's own change."""
        cited = self._cited(commit)
        matches = self._alike(commit, files, cited)
        if matches and matches[0].relation is not Relation.ALTERED:
            return matches
        # A fixup, or a new message, drops trailers.
        others = [plan for plan in self.plans_that_changed(files) if plan not in cited]
        if not others:
            return matches
        return self.original(commit, others) or self._alike(commit, files, cited + others)

    def plans_that_changed(self, paths: Iterable[str]) -> list[str]:
        """Returns the plans that landed a change to one of these paths. Opens no journal."""
        wanted = set(paths)
        return [plan for plan in self.plans if wanted and wanted & self._landed_paths(plan)]

    def _read_landed_paths(self, plan: str) -> set[str]:
        store = store_of(self.repo, plan)
        files = (store.read(f"{CHANGES}/{name}") for name in list_folder(store.file(CHANGES)))
        changes = (parse_change(data or b"") for data in files)
        return {path for change in changes if change for path in change.files}

    def _suspects(self, commit: Commit, files: Json, plans: list[str]) -> Iterator[_Suspect]:
        """Yields each try's latest landing, oldest first. One that was taken back must be named."""
        claims = [claim for claim in claims_in(commit.message) if claim.delegation]
        latest = {each.trailers: each for plan in plans for each in self.landings(plan)}
        for landing in sorted(latest.values(), key=lambda each: (each.ts, each.seq)):
            named = any(claim.fits(*landing.trailers) for claim in claims)
            if (named or landing.fate is not Fate.REVERTED) and (change := self.change(landing)):
                change = self._renamed(change, commit, files) if named else change
                yield _Suspect(landing, change, named)

    def _renamed(self, change: SealedChange, commit: Commit, files: Json) -> SealedChange:
        """Returns the change under the new names of its files, to which a rebase carries edits."""
        ours = dict(change.files)
        moved = {file["digest"]: path for path, file in files.items() if path not in ours}
        for path, file in change.files.items():
            edited = not any(mark.startswith("mode ") for mark in file["added"])
            elsewhere = edited and path not in files and file["digest"] in moved
            if elsewhere and self.repo.git.query("cat-file", "-e", f"{commit.id}:{path}") is None:
                ours[moved.pop(file["digest"])] = ours.pop(path)
        return change._replace(files=ours)

    def is_apart(self, commit: Commit, landing: Landing, change: SealedChange) -> bool:
        """Returns whether the commit precedes or follows the landing, so is no rewrite of it."""
        follows_it = is_ancestor(self.repo, landing.commit, commit.id)
        return follows_it or is_ancestor(self.repo, commit.id, change.parent)

    def _alike(self, commit: Commit, files: Json, plans: list[str]) -> list[Match]:
        """Returns the landings of these plans whose changes the commit carries."""
        suspects = list(self._suspects(commit, files, plans))
        while True:
            works = [
                AuthoredChange(change.files, change.author, named) for _, change, named in suspects
            ]
            found = match_commit(AuthoredChange(files, commit.author), works)
            chosen = [suspects[number] for number in found.works]
            apart = [
                landing
                for landing, change, named in chosen
                if not (named and found.exact) and self.is_apart(commit, landing, change)
            ]
            if not apart:
                relation = Relation.SQUASHED if len(chosen) > 1 else Relation.REWRITTEN
                return [
                    Match(landing, relation if found.exact else Relation.ALTERED, change.files)
                    for landing, change, _ in chosen
                ]
            suspects = [each for each in suspects if each.landing not in apart]
