import pytest

from dwp_git.errors import DelegationRefused, DwpError
from dwp_git.flows.worktrees import commit_with_hooks
from dwp_git.git.checkout.fast_forward import in_the_way, land, undo_cut_off_landing
from dwp_git.git.checkout.operations import require_no_operation
from dwp_git.git.merging import merge_work, restrict
from support.checkouts import Delegate, contents, files_of, opened

WORK = "echo changed > README.md; echo added > added; rm src/app.txt"


def committed(repo, script=WORK, message="Work"):
    """HEAD, and a commit on it of what the script does."""
    here, head = opened(repo), repo.git("rev-parse", "HEAD")
    delegate = Delegate(repo).does(script)
    tree = merge_work(here, head, delegate.base, delegate.save().commit).tree
    delegate.release()
    return head, commit_with_hooks(here, head, tree, message)


def state(repo):
    return contents(repo.root), repo.git("status", "--porcelain=v2", "--branch")


@pytest.fixture
def busy(repo):
    """The user has staged, unstaged and untracked changes."""
    repo.write("mine", "1")
    repo.commit()
    repo.run("sh", "-c", "echo 2 > mine; git add mine; echo 3 > mine; echo x > draft")
    return repo


def test_only_the_delegates_changes_land(busy):
    head, commit = committed(busy)
    for _ in range(2):
        land(opened(busy), head, commit)
    assert files_of(busy, "HEAD") == ["README.md", "added", "mine"]
    assert busy.git("status", "--short") == "MM mine\n?? draft"


def test_a_merge_follows_the_branch_and_names_conflicts(repo):
    delegate = Delegate(repo).does("echo theirs > src/app.txt")
    result = delegate.save().commit
    repo.git("mv", "src/app.txt", "moved.txt")
    merge = merge_work(opened(repo), repo.commit(), delegate.base, result)
    assert (repo.git("show", f"{merge.tree}:moved.txt"), merge.conflicts) == ("theirs", [])
    repo.git("reset", "--hard", "HEAD^")
    repo.write("src/app.txt", "ours\n")
    merge = merge_work(opened(repo), repo.commit(), delegate.base, result)
    assert merge.conflicts == ["src/app.txt"]


def test_a_result_can_be_restricted(repo):
    delegate = Delegate(repo).does(WORK)
    part = restrict(opened(repo), delegate.base, delegate.save().commit, "src/app.txt".__eq__)
    assert repo.git("diff", "--name-status", f"{part}^", part) == "D\tsrc/app.txt"


@pytest.mark.parametrize(
    ("path", "obstacles"),
    [
        ("README.md", []),
        ("src/app.txt", []),
        ("draft", ["draft"]),
        ("draft/below", ["draft"]),
        ("src", ["src/app.o"]),
        ("src/app.o", ["src/app.o"]),
        ("build/old", ["build/old"]),
        ("build/old/below", ["build/old"]),
        ("build/new", []),
    ],
)
def test_uncommitted_and_ignored_files_are_in_the_way(repo, path, obstacles):
    for mine in ("draft", "src/app.o", "build/old"):
        repo.write(mine, "x")
    repo.write(".gitignore", "*.o\nbuild/\n")
    assert in_the_way(opened(repo), [path]) == obstacles


@pytest.mark.parametrize("hooks", [".git/hooks", ".husky/_"])
def test_the_users_hooks_run_away_from_the_users_files(repo, hooks, tmp_path):
    repo.write(".gitignore", ".husky/\n")
    if hooks != ".git/hooks":
        repo.git("config", "core.hooksPath", hooks)
    repo.write(f"{hooks}/pre-commit", "#!/bin/sh\npwd >&2\nexit 1\n", 0o755)
    with pytest.raises(DelegationRefused, match=r"project\.dwp/dwp-"):
        committed(repo)


def test_a_message_stays_text_and_the_branchs_identity_is_used(repo):
    identity = repo.write("../work.config", "[user]\nemail = work@example.com\n")
    repo.git("config", "includeIf.onbranch:main.path", identity)
    message = "#1 --amend $(touch x) é\n\n# not a comment"
    _, commit = committed(repo, message=message)
    assert repo.git("log", "-1", "--format=%ae %B", commit) == f"work@example.com {message}\n"


@pytest.mark.parametrize(
    "script",
    [
        "echo mine > README.md",
        "printf A > README.md",
        "rm README.md",
        "echo mine > added; echo added > .git/info/exclude",
        "git update-index --assume-unchanged README.md; echo mine > README.md",
        "git commit -qm moved --allow-empty",
        "printf '#!/bin/sh\n! grep -q refs/heads' > .git/hooks/reference-transaction; "
        "chmod +x .git/hooks/reference-transaction",
    ],
)
def test_a_refused_landing_touches_nothing(busy, script):
    head, commit = committed(busy)
    busy.run("sh", "-c", script)
    before = state(busy)
    with pytest.raises(DelegationRefused):
        land(opened(busy), head, commit)
    assert state(busy) == before


@pytest.mark.parametrize("move", ["finished", "undone"])
@pytest.mark.parametrize(
    "cut",
    ["rm README.md", "git show $1:README.md | head -c 3 > README.md", "git read-tree -mu HEAD $1"],
)
def test_a_move_that_was_cut_off_is_finished_or_undone(busy, move, cut):
    head, commit = committed(busy)
    busy.write(".git/dwp-landing", " ".join(sorted([head, commit])))
    busy.run("sh", "-ec", f"git update-index -q --refresh || :; {cut}", "sh", commit)
    if move == "finished":
        land(opened(busy), head, commit)
    else:
        undo_cut_off_landing(opened(busy))
    assert busy.git("rev-parse", "HEAD") == (commit if move == "finished" else head)
    assert busy.git("status", "--short") == "MM mine\n?? draft"
    assert not (busy.root / ".git/dwp-landing").exists()


def test_changes_under_dwp_never_land(repo):
    head, commit = committed(repo, "mkdir -p .dwp/plans/P; echo x > .dwp/plans/P/journal")
    with pytest.raises(DelegationRefused, match=r"\.dwp/plans/P/journal"):
        land(opened(repo), head, commit)


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_an_operation_in_progress_is_refused_until_it_ends(repo, operation):
    repo.run("sh", "-c", "git checkout -qb side; echo 1 > README.md; git commit -qam 1")
    repo.run("sh", "-c", "git checkout -q main; echo 2 > README.md; git commit -qam 2")
    repo.git(operation, "side", expect=1)
    with pytest.raises(DelegationRefused, match=f"git {operation} is in progress"):
        require_no_operation(opened(repo))
    repo.git(operation, "--abort")
    require_no_operation(opened(repo))


def test_a_stale_lock_on_the_branch_is_named_and_left(repo):
    lock = repo.write(".git/refs/heads/main.lock", "")
    with pytest.raises(DelegationRefused, match=r"main\.lock exists"):
        require_no_operation(opened(repo))
    assert lock.exists()


def test_a_file_added_by_force_lands_from_the_worktree_that_still_has_it(repo):
    repo.write(".gitignore", "build/\n")
    repo.commit()
    land(opened(repo), *committed(repo, "mkdir build; echo x > build/x; git add -f build/x"))
    assert repo.read("build/x") == "x\n"


def test_files_and_folders_may_change_places(repo):
    script = "rm -r src README.md; ln -s README.md src; mkdir README.md; echo x > README.md/app.txt"
    head, commit = committed(repo, script)
    land(opened(repo), head, commit)
    assert contents(repo.root) == {"src": "README.md", "README.md/app.txt": b"x\n"}


@pytest.mark.parametrize("fails_for", ["changed", "."], ids=["new content", "any content"])
def test_a_landing_that_git_gave_up_halfway_is_undone_or_finished(busy, fails_for):
    busy.write(".git/info/attributes", "README.md filter=picky")
    for key, value in {"clean": "cat", "smudge": "cat", "required": "true"}.items():
        busy.git("config", f"filter.picky.{key}", value)
    head, commit = committed(busy)
    before = state(busy)
    busy.git("config", "filter.picky.smudge", f"grep -v {fails_for}")
    with pytest.raises(DwpError) as failure:
        land(opened(busy), head, commit)
    assert isinstance(failure.value, DelegationRefused) == (fails_for == "changed")
    assert (state(busy) == before) == (fails_for == "changed")
    busy.git("config", "filter.picky.smudge", "cat")
    land(opened(busy), head, commit)
    assert busy.read("README.md") == "changed\n"
    assert busy.git("status", "--short") == "MM mine\n?? draft"
