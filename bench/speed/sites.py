"""A built repository that commands are timed in, and that is put back as it was afterwards."""

import filecmp
import json
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from dwp_git.errors import DwpError
from speed.calls import Call, git, unhooked
from speed.journals import open_plan
from speed.shapes import Shape, result_file
from speed.trees import stage

_RECORD = {"store": ".git/dwp/plans", "folder": ".dwp/plans"}
# An agent that does any task at once, and differently each time.
AGENT = 'mkdir -p "work/$DWP_TASK" && echo "done $DWP_DELEGATION_ID" > "work/$DWP_TASK/result.txt"'


def current_task(shape: Shape) -> str:
    """Returns the started task. Those before it are complete, and those after it pending."""
    return f"T-t{shape.tasks // 2}"


def _refs(root: Path) -> dict[str, str]:
    listed = git(root, "for-each-ref", "--format=%(refname) %(objectname)").run()
    return dict(line.split() for line in listed.splitlines())


def keep_pristine(folder: Path, plan: str) -> None:
    root = folder / "project"
    for name, path in _RECORD.items():
        shutil.copytree(root / path / plan, folder / name)
    plans = [each.name for each in (root / _RECORD["store"]).iterdir()]
    facts = {"plan": plan, "plans": plans, "refs": _refs(root)}
    (folder / "pristine.json").write_text(json.dumps(facts))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _mirror(compared: filecmp.dircmp[str]) -> None:
    """Touches only what differs, since a long journal comes with thousands of files."""
    for name in compared.right_only:
        remove(Path(compared.right, name))
    for name in compared.left_only + compared.diff_files:
        source = Path(compared.left, name)
        copy = shutil.copytree if source.is_dir() else shutil.copy2
        copy(source, Path(compared.right, name))
    for below in compared.subdirs.values():
        _mirror(below)


class Site:
    def __init__(self, folder: Path, shape: Shape):
        self.folder, self.root, self.shape = folder, folder / "project", shape
        self.task = current_task(shape)
        self._pristine = json.loads((folder / "pristine.json").read_text())
        self.plan: str = self._pristine["plan"]
        self._done: set[str] = set()
        self.changed = True  # by an earlier run, perhaps
        self.rewind()

    def git(self, *arguments: str | Path) -> Call:
        return git(self.root, *arguments)

    def dwp(self, *arguments: str | Path) -> Call:
        return self.git("dwp", *arguments)

    def first_time(self, step: str) -> bool:
        """Returns True once for each step, until the site is put back."""
        first = step not in self._done
        self._done.add(step)
        return first

    def scratch(self) -> Path:
        """Returns a path outside the repository that nothing has used."""
        return self.folder / "scratch" / uuid.uuid4().hex

    def stage_work(self) -> None:
        stage(self.root, result_file(self.task), f"done {uuid.uuid4()}\n")

    def commit_work(self) -> None:
        self.stage_work()
        unhooked(self.root, "commit", "--quiet", "--message", "Work").run()

    def rewind(self) -> None:
        """Keeps the worktree pool, which is warm for users too."""
        if not self.changed:
            return
        self._cancel_delegates()
        self._restore_refs()
        self._restore_record()
        for path in (self.root / ".git/dwp/runs", self.folder / "scratch"):
            remove(path)
        (self.folder / "scratch").mkdir()
        self.git("worktree", "prune").run()
        self.dwp("hooks", "install").run()
        self.observe()  # a write brings the caches up to date, whichever version made them
        self._done.clear()
        self.changed = False

    def observe(self) -> None:
        self.dwp("append", "--type", "observation", "--json", '{"statement": "Seen."}').run()

    def _cancel_delegates(self) -> None:
        with suppress(DwpError):  # a run that was cut off while it restored the record
            for name in open_plan(self.root, self.plan).state.open_delegations:
                self.dwp("delegate", "cancel", "--plan", self.plan, "--id", name).run()

    def _restore_refs(self) -> None:
        kept = self._pristine["refs"]
        orders = [f"delete {ref}\n" for ref in _refs(self.root).keys() - kept.keys()]
        orders += [f"update {ref} {commit}\n" for ref, commit in kept.items()]
        self.git("update-ref", "--stdin").run("".join(orders).encode())
        self.git("reset", "--quiet", "--hard").run()

    def _restore_record(self) -> None:
        for name, path in _RECORD.items():
            plans = self.root / path
            for each in plans.glob("PLAN_*"):
                if each.name not in self._pristine["plans"]:
                    remove(each)
            _mirror(filecmp.dircmp(str(self.folder / name), str(plans / self.plan)))
