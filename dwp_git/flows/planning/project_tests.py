"""Guessing the commands that run a project's tests, from the files at its root."""

import re
from collections.abc import Iterator

from dwp_git.git.repository import Repository

_NODE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run"}
# npm writes a `test` script that only says "no test specified".
_NODE_SCRIPT = r'"test"\s*:\s*"(?!echo \\"Error: no test)'
_PYTEST_FILES = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "requirements-dev.txt")
# For each file: a pattern that its text must hold, and the command.
_SIGNS = {
    "Makefile": (r"(?m)^test\s*:", "make test"),
    "justfile": (r"(?m)^test\b.*:", "just test"),
    "Cargo.toml": ("", "cargo test"),
    "go.mod": ("", "go test ./..."),
    "pom.xml": ("", "mvn -q test"),
    "gradlew": ("", "./gradlew test"),
    "mix.exs": ("", "mix test"),
    ".rspec": ("", "bundle exec rspec"),
    "manage.py": ("django", "python manage.py test"),
    "conftest.py": ("", "python -m pytest -q"),
    **dict.fromkeys(_PYTEST_FILES, ("pytest", "python -m pytest -q")),
}


def likely_test_commands(repo: Repository, commit: str) -> dict[str, str]:
    """Returns each command with a file that suggests it. Nothing is run."""
    return dict(_suggestions(repo, commit))


def _suggestions(repo: Repository, commit: str) -> Iterator[tuple[str, str]]:
    names = repo.git.fields("ls-tree", "-z", "--name-only", commit)
    manager = next((name for lock, name in _NODE_MANAGERS.items() if lock in names), "npm")
    signs = {"package.json": (_NODE_SCRIPT, f"{manager} test"), **_SIGNS}
    for file, (pattern, command) in signs.items():
        if file in names and re.search(pattern, repo.git.query("show", f"{commit}:{file}") or ""):
            yield command, file
