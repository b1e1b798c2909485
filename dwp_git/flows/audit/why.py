"""The story of a commit or a line: who was asked what, what failed first, and what proved it."""

import os
import re
from typing import NamedTuple

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.flows.audit.tries import (
    Reply,
    TryOutcome,
    agent_of,
    model_of,
    outcome_of,
    parse_reply,
    sealed_file,
)
from dwp_git.flows.opening import choose_plan
from dwp_git.git.objects.commits import (
    Commit,
    read_commits,
    require_parents,
    resolved,
    shallow_edge,
)
from dwp_git.git.objects.patches import Patch, line_mark, patches_of, unquoted
from dwp_git.git.process import GitError
from dwp_git.git.repository import Repository, find_repository
from dwp_git.model.commits.facts import Fate, GateRun, Landing
from dwp_git.model.commits.matching import adds_line
from dwp_git.model.commits.trailers import claims_in
from dwp_git.model.journal.events import prompt_path
from dwp_git.model.proof.grade import Proof
from dwp_git.record.provenance.attribution import Match, Provenance, Relation, unbacked
from dwp_git.record.provenance.landings import Record, gate_runs_of, proof_of_landing
from dwp_git.record.store.files import plan_names
from dwp_git.record.store.plan import Plan

_PLACE = re.compile(r"(.+):([0-9]+)", re.DOTALL)
_USAGE = "name a commit or a line: git dwp why HEAD, or git dwp why src/app.py:12"
_SYNC = "if the record is in another clone: git dwp sync"
_MOST_SUSPECTS = 5


class Origin(NamedTuple):
    """A line, as it was in the commit that last changed it."""

    commit: str
    path: str
    text: bytes


class EarlierTry(NamedTuple):
    delegation: str
    agent: str
    model: str | None
    outcome: TryOutcome
    read_only: bool
    error: str | None  # why it failed, or why the queue rejected or held its work
    gates: list[GateRun]


class Story(NamedTuple):
    """One try whose work a commit holds. After a fork, the record may lack the try itself."""

    plan: str
    task: str
    title: str | None  # None once an amendment has removed the task
    status: str
    delegation: str
    agent: str | None
    model: str | None
    launched: str | None
    adopted: bool
    landed_as: str
    fate: Fate
    relation: Relation
    proof: Proof | None
    prompt: str | None
    prompt_digest: str | None
    reply: str | None
    result_digest: str | None
    gates: list[GateRun]
    failed_runs: list[GateRun]
    earlier_attempts: list[EarlierTry]


class Answer(NamedTuple):
    commit: Commit
    stories: list[Story]
    unbacked_trailers: list[str]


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


def _reply(record: Record, name: str) -> Reply:
    delegation = record.state.delegations[name]
    result = sealed_file(record, delegation.result_path, delegation.result_digest)
    return parse_reply(result) or Reply()


def _earlier_try(record: Record, name: str) -> EarlierTry:
    delegation, reply = record.state.delegations[name], _reply(record, name)
    commits = record.state.commits.get(delegation.task, ())
    own = [each for each in commits if each.delegation == name]
    ruling = delegation.ruling
    return EarlierTry(
        delegation=name,
        agent=agent_of(record, name),
        model=model_of(record, name, reply),
        outcome=outcome_of(record, name),
        read_only=not delegation.worktree,
        error=reply.error or (ruling.text if ruling else None),
        gates=gate_runs_of(record, own[-1]) if own else [],
    )


def _story(record: Record, landing: Landing, relation: Relation) -> Story:
    state, name = record.state, landing.delegation
    own = state.delegations.get(name)
    reply = _reply(record, name) if own else Reply()
    prompt = sealed_file(record, prompt_path(name), own.prompt_digest) if own else None
    gates = gate_runs_of(record, landing)
    standing = {gate.criterion: gate.seq for gate in gates}
    return Story(
        plan=landing.plan,
        task=landing.task,
        title=record.contract.tasks.get(landing.task, {}).get("title"),
        status=state.status(landing.task),
        delegation=name,
        agent=agent_of(record, name) if own else None,
        model=model_of(record, name, reply) if own else None,
        launched=own.ts if own else None,
        adopted=state.is_adopted(landing.seq),
        landed_as=landing.commit,
        fate=landing.fate,
        relation=relation,
        proof=proof_of_landing(record, landing),
        prompt=None if prompt is None else prompt.decode(errors="replace"),
        prompt_digest=own.prompt_digest if own else None,
        reply=reply.text or None,
        result_digest=own.result_digest if own else None,
        gates=gates,
        failed_runs=[run for run in landing.failures if run.seq < standing.get(run.criterion, 0)],
        earlier_attempts=[
            _earlier_try(record, other)
            for other, each in state.delegations.items()
            if own and each.task == landing.task and each.seq < own.seq
        ],
    )


def _suspects(
    provenance: Provenance, commit: Commit, files: Patch, origin: Origin | None
) -> list[Landing]:
    """Returns the landings whose work the commit may hold in a form that no longer matches.

    Those added the very line, or changed the same files and may have been rewritten into it.
    """
    paths = {origin.path} if origin else files.keys()
    mark = line_mark(origin.text) if origin else ""
    return [
        landing
        for plan in provenance.plans_that_changed(paths)
        for landing in provenance.landings(plan)
        if landing.fate is not Fate.REVERTED
        and (change := provenance.change(landing))
        and not paths.isdisjoint(change.files)
        and (
            (origin and mark and adds_line(change.files, origin.path, mark))
            or not provenance.is_apart(commit, landing, change)
        )
    ]


def _no_match(commit: Commit, origin: Origin | None, suspects: list[Landing]) -> DwpError:
    """Returns the error for a commit that matches no landing."""
    named = f"{commit.id[:12]} ({commit.subject[:60]})"
    if claims := claims_in(commit.message):
        return DwpError(
            f"the record does not back the trailers of {named}",
            details=[f"they claim {claim}" for claim in claims],
            hint=f"a trailer alone proves nothing; {_SYNC}",
        )
    if not suspects:
        subject = f"{named}, which last changed that line" if origin else named
        return DwpError(f"no change on the record matches {subject}", hint=_SYNC)
    details = [f"{named} matches no change on the record, but may hold reworked lines of:"]
    details += [
        f"  {each.task} of {each.plan}, which landed as {each.commit[:12]}"
        for each in suspects[-_MOST_SUSPECTS:]
    ]
    return DwpError(
        f"cannot tell who wrote {'that line' if origin else 'that commit'}",
        details=details,
        hint=f"see what that task was asked: git dwp report --plan {suspects[-1].plan}",
    )


def _that_wrote(matches: list[Match], origin: Origin) -> Match:
    """Returns the match that added the line, since a rewritten commit may hold other lines too."""
    mark = line_mark(origin.text)
    for match in reversed(matches):
        if adds_line(match.files, origin.path, mark):
            return match
    tasks = ", ".join(match.landing.task for match in matches)
    raise DwpError(
        "cannot tell who wrote that line",
        details=[
            f"its commit holds the work of {tasks}, and was changed after that landed",
            "the line was added or edited by that change, or belongs to other work",
        ],
        hint=f"see that work: git dwp why {origin.commit[:12]}",
    )


def why(given: str, plan: str | None) -> Answer:
    """Tells the story of a commit or a `FILE:LINE`. Raises DwpError if the record has none."""
    repo = find_repository(allow_bare=True)
    commit, origin = _subject(repo, given)
    plans = [choose_plan(repo, plan)] if plan else plan_names(repo)
    provenance = Provenance(repo, plans, lambda name: Plan(repo, name))
    matches = provenance.original(commit)
    if (origin or not matches) and commit.id in shallow_edge(repo):
        require_parents(repo, commit.id)
    if not matches:
        files = patches_of(repo, [commit.id])[commit.id]
        matches = provenance.rewritten(commit, files)
        if not matches:
            raise _no_match(commit, origin, _suspects(provenance, commit, files, origin))
    unproven = unbacked(claims_in(commit.message), matches)
    if origin and matches[0].relation is not Relation.ORIGINAL:
        matches = [_that_wrote(matches, origin)]
    stories = [
        _story(provenance.record_of(landing.plan), landing, relation)
        for landing, relation, _ in matches
    ]
    return Answer(commit, stories, list(map(str, unproven)))
