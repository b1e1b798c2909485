"""The story of a commit or a line: who was asked what, what failed first, and what proved it."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.flows.opening import choose_plan
from dwp_git.git.objects.commits import (
    Commit,
    read_commits,
    require_parents,
    resolved,
    shallow_edge,
)
from dwp_git.git.objects.patches import line_mark, patches_of, unquoted
from dwp_git.git.process import GitError
from dwp_git.git.repository import Repository, find_repository
from dwp_git.model.canonical import Json, digest, parse_json
from dwp_git.model.commits.matching import adds_line
from dwp_git.model.commits.trailers import claims_in
from dwp_git.model.journal.events import prompt_path
from dwp_git.record.provenance.attribution import Match, Provenance, unbacked
from dwp_git.record.provenance.landings import Landing, Record, failed_runs
from dwp_git.record.store import layout
from dwp_git.record.store.files import plan_names
from dwp_git.record.store.plan import Plan

_PLACE = re.compile(r"(.+):([0-9]+)", re.DOTALL)
_USAGE = "name a commit or a line: git dwp why HEAD, or git dwp why src/app.py:12"


class Origin(NamedTuple):
    """A line, as it was in the commit that last changed it."""

    commit: str
    path: str
    text: bytes


def _blamed(repo: Repository, file: str, number: str) -> Origin:
    folder, name = os.path.split(os.path.abspath(file))
    path = os.path.relpath(os.path.join(os.path.realpath(folder), name), repo.root)
    blame = ("blame", "--porcelain", "--no-textconv", f"-L{number},{number}", "--", path)
    try:
        answer = repo.git.run(*blame).stdout
    except GitError as error:
        raise DwpError(
            f"cannot follow {file}:{number}", details=error.details, hint=_USAGE
        ) from None
    header, _, text = answer.partition(b"\n\t")
    commit = header.split()[0].decode()
    if not commit.strip("0"):
        raise DwpError(
            f"{file}:{number} is not committed yet", hint="see the change: git diff HEAD"
        )
    return Origin(commit, unquoted(header.rpartition(b"\nfilename ")[2]), text)


def _subject(repo: Repository, given: str) -> tuple[Commit, Origin | None]:
    place = _PLACE.fullmatch(given)
    origin = _blamed(repo, *place.groups()) if place else None
    commit = origin.commit if origin else resolved(repo, given)
    if commit is None:
        raise WrongUsage(f"{given} is neither a commit nor a FILE:LINE", hint=_USAGE)
    return read_commits(repo, "--no-walk", commit)[0], origin


def _kept(record: Record, name: str | None, recorded: str | None) -> bytes | None:
    """A prompt or a result, if the store has the one that the journal pins."""
    data = record.store.read(name) if name and layout.is_attachment_name(name) else None
    if data is not None and digest(data) != recorded:
        raise record.store.damaged(f"{name} does not have the digest on the record")
    return data


def _result_text(record: Record, delegation: Json, key: str) -> str | None:
    data = _kept(record, delegation.get("result_path"), delegation.get("result_digest"))
    with suppress(ValueError, LookupError, TypeError):  # a caller's own result may be anything
        return str(parse_json(data or b"")[key] or "") or None
    return None


def _earlier_attempts(record: Record, landing: Landing, landings: list[Landing]) -> list[Json]:
    landed = {each.delegation: each for each in landings if each.seq < landing.seq}
    own = record.state.delegations.get(landing.delegation)
    attempts = []
    for name, delegation in record.state.delegations.items():
        if delegation["task"] != landing.task or delegation["seq"] >= (own["seq"] if own else 0):
            continue
        outcome = landed[name].fate if name in landed else delegation["state"]
        attempts.append(
            {
                "delegation": name,
                "agent": delegation.get("kind") or delegation["via"],
                "outcome": "not_landed" if outcome == "completed" else outcome,
                "read_only": not delegation.get("worktree"),
                "error": _result_text(record, dict(delegation), "error"),
                "gates": landed[name].gates if name in landed else [],
            }
        )
    return attempts


def _story(provenance: Provenance, commit: Commit, match: Match) -> Json:
    landing = match.landing
    record = provenance.record_of(landing.plan)
    delegation: Json = dict(record.state.delegations.get(landing.delegation, {}))
    prompt = _kept(record, prompt_path(landing.delegation), delegation.get("prompt_digest"))
    return {
        "plan": landing.plan,
        "task": landing.task,
        "title": record.contract.tasks.get(landing.task, {}).get("title"),
        "status": record.state.status(landing.task),
        "delegation": landing.delegation,
        "agent": delegation.get("kind") or delegation.get("via"),
        "launched": delegation.get("ts"),
        "adopted": landing.seq <= record.state.adopted_through,
        "landed_as": landing.commit,
        "fate": landing.fate,
        "relation": match.relation,
        "prompt": None if prompt is None else prompt.decode(errors="replace"),
        "prompt_digest": delegation.get("prompt_digest"),
        "reply": _result_text(record, delegation, "text"),
        "result_digest": delegation.get("result_digest"),
        "gates": [gate | {"same_tree": gate["tree"] == commit.tree} for gate in landing.gates],
        "failed_runs": failed_runs(record, landing),
        "earlier_attempts": _earlier_attempts(record, landing, provenance.landings(landing.plan)),
    }


def _no_story(commit: Commit) -> DwpError:
    claims = claims_in(commit.message)
    named = f"{commit.id[:12]} ({commit.subject[:60]})"
    if not claims:
        hint = "if the record is in another clone: git dwp sync"
        return DwpError(f"no delegation on the record wrote {named}", hint=hint)
    return DwpError(
        f"the record does not back the trailers of {named}",
        details=[f"they claim {claim}" for claim in claims],
        hint="a trailer alone proves nothing; if the record is in another clone: git dwp sync",
    )


def _that_wrote(matches: list[Match], origin: Origin) -> list[Match]:
    """A rewritten commit may hold other people's lines too."""
    mark = line_mark(origin.text)
    for match in reversed(matches):
        if adds_line(match.files, origin.path, mark):
            return [match]
    raise DwpError(
        "no delegation on the record wrote that line",
        hint=f"its commit also holds a delegate's work: git dwp why {origin.commit[:12]}",
    )


def why(given: str, plan: str | None) -> Json:
    """Raises DwpError for a commit or line that no delegation wrote."""
    repo = find_repository(allow_bare=True)
    commit, origin = _subject(repo, given)
    plans = [choose_plan(repo, plan)] if plan else plan_names(repo)
    provenance = Provenance(repo, plans, lambda name: Plan(repo, name))
    matches = provenance.original(commit)
    if (origin or not matches) and commit.id in shallow_edge(repo):
        require_parents(repo, commit.id)
    matches = matches or provenance.rewritten(commit, patches_of(repo, [commit.id])[commit.id])
    if not matches:
        raise _no_story(commit)
    unproven = unbacked(claims_in(commit.message), matches)
    if origin and matches[0].relation != "original":
        matches = _that_wrote(matches, origin)
    return {
        "commit": commit.id,
        "subject": commit.subject,
        "stories": [_story(provenance, commit, match) for match in matches],
        "unbacked_trailers": list(map(str, unproven)),
    }
