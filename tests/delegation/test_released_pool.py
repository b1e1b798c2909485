"""What version 0.1 left in its pool can still be collected and landed."""

import json
import shutil
from pathlib import Path

from dwp_git.pool.slots import read_slots
from support.checkouts import opened, set_up, worktrees_of
from support.project import Project


def as_released(repo):
    """Turns the only slot into what 0.1 made: a locked, detached, linked worktree."""
    (slot,) = read_slots(opened(repo))
    private, note = (repo.root / f".git/dwp/pool/{slot.name}{end}" for end in ("", ".json"))
    base = json.loads((private / "dwp-filling").read_text())[0]
    shutil.rmtree(private)
    shutil.rmtree(slot.path)
    repo.git("worktree", "add", "--quiet", "--detach", "--lock", slot.path, base)
    admin = repo.root / ".git/worktrees" / slot.name
    shutil.copy2(admin / "index", admin / "dwp-index")
    (admin / "dwp-filling").write_text(json.dumps([base, [], {}, {}]))
    fields = json.loads(note.read_text())
    note.write_text(json.dumps({key: fields[key] for key in fields if key != "purpose"}))
    return Project(slot.path), base


def launched(repo):
    set_up(repo).write("draft", "uncommitted\n")
    name = repo.launch("work", ":")
    while repo.json("delegate", "observe")["delegations"][0]["activity"] == "running":
        pass
    return name, *as_released(repo)


def assert_it_lands(repo):
    for command in ("delegate integrate", "gate", "complete"):
        repo.dwp(*command.split(), "-t", "work")
    assert repo.git("show", "--name-only", "--format=") == "src/done"
    repo.dwp("clean")
    assert worktrees_of(repo) == []


def test_a_delegate_in_a_linked_worktree_is_collected_and_lands(repo, tmp_path):
    _, slot, _ = launched(repo)
    slot.run("sh", "-ec", "echo done > src/done; git add src; git commit -qm done")
    repo.run("sh", "-ec", "echo mine > README.md; git stash -q")
    moved = Project(repo.root.rename(tmp_path / "moved"))
    config = moved.read(".git/config")
    moved.dwp("delegate", "collect", "-t", "work")
    assert not slot.root.exists()
    assert_it_lands(moved)
    assert moved.read(".git/config") == config
    assert len(moved.git("stash", "list").splitlines()) == 1


def test_a_bundle_that_holds_its_whole_snapshot_lands(repo):
    name, slot, base = launched(repo)
    slot.write("src/done", "done\n")
    work = slot.commit()
    (folder,) = repo.root.glob(f".git/dwp/runs/*/{name}")
    slot.git("update-ref", "refs/worktree/result", work)
    slot.git(
        "bundle", "create", "--quiet", folder / "work.bundle", "refs/worktree/result", f"^{base}^"
    )
    result = {"state": "completed", "text": "", "exit": 0, "error": None, "fatal": False}
    result |= {"started": True, "base": base, "commit": work, "usable": True}
    result |= {"changed_paths": ["src/done"], "new_ignored_paths": [], "unsaved": []}
    result |= {"kept_worktree": None, "usage": {"cost_usd": None, "tokens": None}}
    Path(folder, "result.json").write_text(json.dumps(result))
    repo.dwp("delegate", "collect", "-t", "work")
    repo.git("gc", "--quiet", "--prune=now")
    repo.git("cat-file", "-e", base, expect=1)
    assert_it_lands(repo)
