"""Cutting a job off, and checking all that is promised of what it leaves."""

import os
import shutil
import stat
from contextlib import contextmanager, nullcontext
from pathlib import Path

from support.crash_jobs import JOBS
from support.launched import KILLED
from support.project import Project
from support.records import sealed_journal

_USERS_FILES = ("README.md", "notes.txt", "src/app.txt")


class Trials:
    """One job, prepared once. Each trial gets a fresh copy, at the same path."""

    def __init__(self, name, folder, launcher=None, copies=None):
        self.name, self.job = name, JOBS[name]
        self.site, self.copy = Path(folder, "site"), Path(copies or folder, "prepared")
        self.project = Project(Project.with_first_commit(self.site / "project").root, launcher)
        for sample in self.project.root.glob(".git/hooks/*.sample"):
            sample.unlink()
        self.job.prepare(self.project)
        shutil.copytree(self.site, self.copy, symlinks=True)
        self.users_work = self._users_work()
        traced = self.attempt(fault="trace")
        assert traced.returncode == 0, traced.stderr
        self.points, self.seconds = traced.points, traced.seconds

    def attempt(self, obstacle=None, **fault):
        """Runs the command with a fault, or inside the context `obstacle`, and then once more."""
        self._restore()
        project, command = self.project, self.job.command(self.project)
        before = self._journals()
        with obstacle or nullcontext():
            done = project.dwp(*command, expect=None, **fault)
        try:
            if done.returncode not in (0, KILLED):
                assert "hint: " in done.stderr or "next: " in done.stdout, "no way out is named"
            after = self._journals()
            if after and not (self.job.damaged and done.returncode):
                project.dwp("verify")
            self.job.finish(project, command)
            self._require_sound(before, after)
        except AssertionError as error:
            stopped = done.points[-1] if done.points else ""
            error.add_note(f"{self.name} with {fault}, stopped at: {stopped}")
            error.add_note(done.stdout + done.stderr)
            raise
        return done

    def _restore(self):
        # Moved first, since the last trial's worktrees may still be deleted in the background.
        used = self.site.rename(self.site.with_name(f"used-{os.urandom(4).hex()}"))
        shutil.rmtree(used, ignore_errors=True)
        shutil.copytree(self.copy, self.site, symlinks=True)

    def _journals(self):
        stores = self.project.root.glob(".git/dwp/plans/*")
        return {store: sealed_journal(store) for store in stores}

    def _users_work(self):
        present = [name for name in _USERS_FILES if (self.project.root / name).exists()]
        listed = self.project.git("--no-optional-locks", "status", "--porcelain").splitlines()
        changes = [] if self.name == "init" else listed
        return changes, [self.project.read(name) for name in present]

    def _require_sound(self, *earlier):
        project = self.project
        store = project.store
        assert project.json("verify")["plans"][0]["remarks"] == []
        journal = sealed_journal(store)
        for journals in earlier:
            assert journal.startswith(journals.get(store, b"")), "a sealed event is missing"
        assert (store / "journal.ndjson").read_bytes() == journal
        assert (project.folder / "journal.ndjson").read_bytes() == journal
        assert [*store.rglob(".*.tmp"), *project.folder.rglob(".*.tmp")] == []
        assert _attachments(store) == _attachments(project.folder)
        assert self._users_work() == self.users_work
        assert not (project.root / ".git/index.lock").exists()

    def folders(self):
        """Those that the command writes in, as far as they are there beforehand."""
        root = self.project.root
        parts = (".", "src", ".dwp", ".dwp/plans/*", ".git", ".git/hooks", ".git/objects")
        parts += (".git/refs", ".git/dwp/*", ".git/dwp/plans/*", ".git/dwp/plans/*/cache", "..")
        self._restore()
        found = {
            each
            for part in parts
            for each in ([root / part] if "*" not in part else root.glob(part))
        }
        return sorted(
            each.resolve() for each in found | {*self.site.glob("*.dwp")} if each.is_dir()
        )


def _attachments(folder):
    files = [*folder.glob("gates/**/*"), *folder.glob("analysis_results/**/*")]
    return {file.relative_to(folder): file.read_bytes() for file in files if file.is_file()}


@contextmanager
def read_only(folder):
    """Takes the right to write from a folder and all that is in it."""
    paths = [path for path in (folder, *folder.rglob("*")) if not path.is_symlink()]
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in paths}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            if path.exists():
                path.chmod(mode)


@contextmanager
def nearly_full(disk, free_pages):
    """Fills a small file system of our own, but for a few pages."""
    filler, room = Path(disk, "filler"), os.statvfs(disk)
    filler.write_bytes(bytes(max(0, room.f_bavail - free_pages) * room.f_frsize))
    try:
        yield
    finally:
        filler.unlink()
