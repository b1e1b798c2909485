"""Runs a fixture's set-up once, and gives later tests a copy of the files that it left."""

import os
import shutil
import stat

_FOLDER = b"\0the test's folder\0"
# Only these may name the test's folder. In any other file, a digest may depend on that name.
_MOVABLE = (".git/config", ".git/dwp/hooks/")
_templates = {}


def from_template(project, step):
    """Calls `step(project)`, or copies its result if it has run on the same files and settings."""
    folder = project.root.parent
    settings = (f"{name}={value}" for name, value in os.environ.items() if "PYTEST" not in name)
    key = (
        step.__code__,
        frozenset(each.replace(str(folder), "") for each in settings),
        frozenset(each for each in _entries(folder) if not each[0].endswith("/.git/index")),
    )
    if key in _templates:
        shutil.rmtree(project.root, ignore_errors=True)
        _lay_out(_templates[key], folder)
        project.git("update-index", "--refresh")
        return project
    step(project)
    entries = _entries(folder)
    if all(_can_be_copied(*entry) for entry in entries):
        _templates[key] = entries
    return project


def _entries(folder):
    """Returns the path, mode and content of all that is in a folder, with parents first."""
    return [
        (
            str(path.relative_to(folder)),
            path.lstat().st_mode,
            path.read_bytes().replace(bytes(folder), _FOLDER) if path.is_file() else b"",
        )
        for path in folder.rglob("*")
    ]


def _can_be_copied(name, mode, content):
    movable = _FOLDER not in content or any(each in name for each in _MOVABLE)
    return movable and not stat.S_ISLNK(mode)


def _lay_out(entries, folder):
    for name, mode, content in entries:
        path = folder / name
        if stat.S_ISDIR(mode):
            path.mkdir(exist_ok=True)
        elif not path.exists():
            path.write_bytes(content.replace(_FOLDER, bytes(folder)))
            path.chmod(mode)
