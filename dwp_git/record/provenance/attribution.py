"""Which delegations' work a commit carries. Trailers say where to look, and the journal decides."""

import json
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from dwp_git.files import list_folder
from dwp_git.git.objects.commits import Commit, is_ancestor
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import Json
from dwp_git.model.commits.matching import Work, likeness
from dwp_git.model.commits.trailers import Claim, claims_in
from dwp_git.record.provenance.landings import CHANGES, Landing, Record, all_landings, change_of
from dwp_git.record.store.files import store_of


class Match(NamedTuple):
    landing: Landing
    relation: str  # original, rewritten (the same change), squashed (with others), or altered
    files: Json  # the delegate's change, under this commit's paths; empty for the original


def unbacked(claims: list[Claim], matches: list[Match]) -> list[Claim]:
    return [claim for claim in claims if not any(claim.fits(*m.landing.trailers) for m in matches)]


class Provenance:
    """`record_of` is asked only for those of `plans` that a commit gives a reason to open."""

    def __init__(self, repo: Repository, plans: list[str], record_of: Callable[[str], Record]):
        self.repo = repo
        self.plans = plans
        self.record_of = cache(record_of)
        self.landings = cache(lambda plan: all_landings(self.record_of(plan)))
        self._by_commit = cache(lambda plan: {each.commit: each for each in self.landings(plan)})
        self._changes: dict[tuple[str, int], Json | None] = {}

    def _change(self, landing: Landing) -> Json | None:
        key = (landing.plan, landing.seq)
        if key not in self._changes:
            self._changes[key] = change_of(self.record_of(landing.plan).store, landing)
        return self._changes[key]

    def _cited(self, commit: Commit) -> list[str]:
        cited = {claim.plan for claim in claims_in(commit.message)}
        return [plan for plan in self.plans if plan in cited]

    def original(self, commit: Commit, plans: list[str] | None = None) -> list[Match]:
        """The landing that made this very commit, which takes no diff to tell."""
        found = (self._by_commit(plan).get(commit.id) for plan in plans or self._cited(commit))
        return [Match(landing, "original", {}) for landing in found if landing]

    def rewritten(self, commit: Commit, files: Json) -> list[Match]:
        cited = self._cited(commit)
        matches = self._alike(commit, files, cited)
        if matches and matches[0].relation != "altered":
            return matches
        # A fixup, or a new message, drops trailers.
        others = [plan for plan in self.plans if plan not in cited and self._touched(plan, files)]
        if not others:
            return matches
        return self.original(commit, others) or self._alike(commit, files, cited + others)

    def _touched(self, plan: str, paths: Iterable[str]) -> bool:
        """Whether the plan may have landed a change to one of these paths. Opens no journal."""
        store, keys = store_of(self.repo, plan), {json.dumps(path).encode() for path in paths}
        for name in list_folder(store.file(CHANGES)) if keys else ():
            change = store.read(f"{CHANGES}/{name}") or b""
            if any(key in change for key in keys):
                return True
        return False

    def _candidates(self, commit: Commit, plans: list[str]) -> list[tuple[Landing, Json, bool]]:
        claims = [claim for claim in claims_in(commit.message) if claim.delegation]
        latest = {each.trailers: each for plan in plans for each in self.landings(plan)}
        candidates = []
        for landing in sorted(latest.values(), key=lambda each: (each.ts, each.seq)):
            named = any(claim.fits(*landing.trailers) for claim in claims)
            if (named or landing.fate != "reverted") and (change := self._change(landing)):
                candidates.append((landing, change, named))
        return candidates

    def _renamed(self, change: Json, commit: Commit, files: Json) -> Json:
        """A rebase carries an edit along to the new name of its file."""
        ours = dict(change["files"])
        moved = {file["digest"]: path for path, file in files.items() if path not in ours}
        for path, file in change["files"].items():
            edited = not any(mark.startswith("mode ") for mark in file["added"])
            elsewhere = edited and path not in files and file["digest"] in moved
            if elsewhere and self.repo.git.query("cat-file", "-e", f"{commit.id}:{path}") is None:
                ours[moved.pop(file["digest"])] = ours.pop(path)
        return change | {"files": ours}

    def _is_apart(self, commit: Commit, landing: Landing, change: Json) -> bool:
        """A rewrite replaces a commit, so in one history it is neither before nor after it."""
        follows_it = is_ancestor(self.repo, landing.commit, commit.id)
        return follows_it or is_ancestor(self.repo, commit.id, change["parent"])

    def _alike(self, commit: Commit, files: Json, plans: list[str]) -> list[Match]:
        candidates = [
            (landing, self._renamed(change, commit, files) if named else change, named)
            for landing, change, named in self._candidates(commit, plans)
        ]
        while True:
            works = [
                Work(change["files"], change["author"], named) for _, change, named in candidates
            ]
            found = likeness(Work(files, commit.author), works)
            chosen = [candidates[number] for number in found.works]
            apart = [
                landing
                for landing, change, named in chosen
                if not (named and found.exact) and self._is_apart(commit, landing, change)
            ]
            if not apart:
                relation = "squashed" if len(chosen) > 1 else "rewritten"
                return [
                    Match(landing, relation if found.exact else "altered", change["files"])
                    for landing, change, _ in chosen
                ]
            candidates = [each for each in candidates if each[0] not in apart]
