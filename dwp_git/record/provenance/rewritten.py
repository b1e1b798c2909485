"""Finding the commits that hold landed work after a rebase, a squash or an amend."""

from typing import NamedTuple

from dwp_git.git.objects.commits import read_commits
from dwp_git.git.objects.patches import patches_of, paths_of
from dwp_git.git.repository import Repository
from dwp_git.model.commits.trailers import claims_in
from dwp_git.record.provenance.attribution import Provenance, Relation
from dwp_git.record.provenance.landings import Record, latest_landing

# The search ends here in a history that has long moved on, since `status` waits for it.
_MOST_COMMITS = 2000


class RewrittenCommit(NamedTuple):
    commit: str
    relation: Relation


def rewritten_work(
    repo: Repository, record: Record, tasks: list[str], tip: str = "HEAD"
) -> dict[str, RewrittenCommit]:
    """Returns where the history of `tip` holds the work of tasks whose own commits it lacks."""
    provenance = Provenance(repo, [record.store.name], lambda _: record)
    latest = filter(None, (latest_landing(record, task) for task in tasks))
    landings = sorted(latest, key=lambda landing: landing.seq)
    changes = [change for change in map(provenance.change, landings) if change]
    if not changes:
        return {}
    first = ("--not", "--end-of-options", landings[0].commit, changes[0].parent)
    commits = read_commits(repo, "--ignore-missing", "--no-merges", "--reverse", tip, *first)
    del commits[_MOST_COMMITS:]
    changed = {path for change in changes for path in change.files}
    paths = paths_of(repo, [commit.id for commit in commits])
    likely = [
        commit
        for commit in commits
        if changed.intersection(paths[commit.id])
        or any(claim.plan == record.store.name for claim in claims_in(commit.message))
    ]
    patches = patches_of(repo, [commit.id for commit in likely])
    wanted, found = {landing.trailers for landing in landings}, dict[str, RewrittenCommit]()
    for commit in likely:
        for landing, relation, _ in provenance.rewritten(commit, patches[commit.id]):
            if landing.trailers in wanted:
                found.setdefault(landing.task, RewrittenCommit(commit.id, relation))
        if len(found) == len(wanted):
            break
    return found
