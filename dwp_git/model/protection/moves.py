"""Following tests that the work has moved, and those that it has cut off from their runner."""

import posixpath
import re

from dwp_git.model.protection.additions import only_adds
from dwp_git.model.protection.check_files import Work
from dwp_git.model.protection.names import is_test_case
from dwp_git.model.protection.parts.blocks import rust_modules, rust_tests


def origin_of(work: Work, path: str) -> str | None:
    """Returns the file of tests that a new one was moved from: the only one gone with its name."""
    name = posixpath.basename(path)
    gone = [each for each in work.paths if each not in work.new and each.endswith(f"/{name}")]
    gone += [name] if name in work.paths and name not in work.new else []
    return gone[0] if len(gone) == 1 and path not in work.old and is_test_case(path) else None


def _inline_tests(text: str) -> str:
    return "\n".join(text[start:end] for start, end in rust_tests(text))


def rust_tests_have_moved(work: Work, path: str) -> bool:
    """Returns whether a Rust file is gone, and its inline tests are intact in a new one."""
    if path in work.new or not path.endswith(".rs"):
        return False
    added = (each for each in work.paths if each.endswith(".rs") and each not in work.old)
    try:
        tests = _inline_tests(work.old[path])
        return any(only_adds(tests, _inline_tests(work.new[each])) for each in added)
    except ValueError:
        return False


def dropped_rust_modules(work: Work, path: str) -> list[str]:
    """Returns the modules with tests that a Rust file no longer declares, so that none runs."""
    old, new, _ = work
    if not (path.endswith(".rs") and path in old and path in new):
        return []
    folder = re.sub(r"(lib|main|mod)\.rs$|(?<=\w)\.rs$", "", path).removesuffix("/")
    return [
        name
        for name in sorted(rust_modules(old[path]) - rust_modules(new[path]))
        for end in (".rs", "/mod.rs")
        if (file := posixpath.join(folder, name + end)) in old
        and "#[cfg(test)]" in old[file]
        and not rust_tests_have_moved(work, file)
    ]


def cuts_off_go_tests(work: Work, path: str) -> bool:
    """Returns whether a new go.mod takes older tests out of the module that `go test` runs in."""
    folder = path.removesuffix("go.mod")
    if not folder.endswith("/") or path in work.old:
        return False
    return any(each.startswith(folder) and each.endswith("_test.go") for each in work.old) and any(
        posixpath.basename(each) == "go.mod" and folder.startswith(each.removesuffix("go.mod"))
        for each in work.old
    )
