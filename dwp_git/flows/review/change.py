"""A plan's whole change: where it starts, which files are the plan's, and its diff."""

from collections.abc import Callable
from typing import IO, NamedTuple

from dwp_git import notices
from dwp_git.errors import DwpError, listed
from dwp_git.git.checkout.status import read_status
from dwp_git.git.objects.commits import Commit, read_commits, resolved
from dwp_git.git.objects.trees import differences, edited_tree
from dwp_git.git.repository import Repository
from dwp_git.git.streams import spooled
from dwp_git.model.commits.trailers import claims_in
from dwp_git.model.paths.ownership import is_work
from dwp_git.model.paths.patterns import Surface
from dwp_git.record.store.plan import Plan


class PlanChange(NamedTuple):
    base: str
    commit: str
    commits: list[Commit]  # oldest first
    paths: list[str]
    other_paths: list[str]  # changed between the two commits too, but not the plan's
    tree: str  # `base` with only `paths` changed

    def diff(self, repo: Repository, *form: str) -> IO[bytes]:
        """Returns the diff as an open file. `form` is git's, such as `--patch` or `--stat`."""
        return spooled(repo.git, "diff-tree", "-r", "-M", *form, self.base, self.tree)


def plan_change(plan: Plan, commit: str) -> PlanChange:
    """Returns what the plan has changed up to `commit`, also after a rebase or a squash."""
    repo, start = plan.repo, _start(plan, commit)
    citing = _citing(plan, f"{start}..{commit}")
    base = start
    if citing and _hold_all_work(plan, citing):
        base = resolved(repo, f"{citing[0].id}^") or start
    is_the_plans = _plan_files(plan, citing)
    changed = differences(repo.git, base, commit)
    ours = {each.path: each.new for each in changed if is_the_plans(each.path)}
    others = [each.path for each in changed if each.path not in ours]
    tree = edited_tree(repo, base, ours) if others else commit
    commits = read_commits(repo, "--reverse", f"{base}..{commit}")
    return PlanChange(base, commit, commits, list(ours), others, tree)


def _hold_all_work(plan: Plan, citing: list[Commit]) -> bool:
    """Returns False if some work cites nothing: it was done by hand, or squashed since."""
    state = plan.state
    cited = {said.delegation for each in citing for said in claims_in(each.message)}
    landed = set(filter(state.has_landed, state.delegations))
    return state.attempts.keys() <= state.landed.keys() and landed <= cited


def _plan_files(plan: Plan, citing: list[Commit]) -> Callable[[str], bool]:
    """Returns a test for the plan's files: its tasks' paths, and what its commits changed."""
    contract = plan.contract
    named = [path for task in contract.tasks for path in contract.surface(task)]
    allowed = Surface([*named, *contract.shared])
    # A squash may have dropped the trailers, but the commits that landed are often still here.
    state = plan.state
    landed = (
        state.delegations[name].commit for name in filter(state.has_landed, state.delegations)
    )
    named_commits = "".join(f"{each}\n" for each in (*landed, *(each.id for each in citing)))
    existing = ("rev-list", "--no-walk", "--ignore-missing", "--stdin")
    listed = (
        plan.repo.git.run(*existing, stdin=named_commits.encode()).stdout if named_commits else b""
    )
    names = ("diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id")
    committed = set(plan.repo.git.fields(*names, stdin=listed)) if listed else set()
    return lambda path: (path in committed or allowed.covers(path)) and is_work(contract, path)


def _citing(plan: Plan, span: str) -> list[Commit]:
    search = ("--reverse", "--topo-order", "--fixed-strings", f"--grep={plan.name}")
    found = read_commits(plan.repo, *search, span)
    return [each for each in found if plan.name in (said.plan for said in claims_in(each.message))]


def _start(plan: Plan, commit: str) -> str:
    """Returns the latest ancestor of `commit` that was there when the first task started."""
    starts = (event for event in plan.events() if event["type"] == "task_start")
    first = next(starts, None)
    if first is None:
        return commit
    revision = first.get("fingerprint", {}).get("revision", "")
    known = resolved(plan.repo, revision)
    shared = known and plan.repo.git.query("merge-base", known, commit)
    if not shared:
        raise DwpError(
            f"this checkout's history lacks {revision[:12]}, where {plan.name} began",
            hint="switch to the plan's branch, or fetch its history: git fetch --unshallow",
        )
    return shared


def changed_since(plan: Plan, reviewed: str, commit: str) -> bool:
    """Returns whether the plan's files differ between two commits, or that cannot be told."""
    if reviewed == commit:
        return False
    try:
        paths = [each.path for each in differences(plan.repo.git, reviewed, commit)]
        citing = _citing(plan, f"{_start(plan, reviewed)}..{reviewed}")
    except DwpError:  # the reviewed commit is gone, or its history is
        return True
    return any(map(_plan_files(plan, citing), paths))


def warn_of_uncommitted_work(plan: Plan) -> None:
    """Names the plan's files that have uncommitted changes, which no diff or verdict covers."""
    edited = (entry.path for entry in read_status(plan.repo.git).entries)
    if paths := list(filter(_plan_files(plan, []), edited)):
        notices.warn(f"uncommitted changes are left out: {listed(paths, 5)}")
