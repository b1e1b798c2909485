"""JavaScript: every `node_modules` of a package or a workspace."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from dwp_git.git.process import Git
from dwp_git.pool.environments.project import (
    Declared,
    Lack,
    Manifests,
    Project,
    digest,
    folders_with,
    is_below,
)

_MODULES = "node_modules"
_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
# A task may change package.json and leave the lock file alone, so no installer insists on it.
_INSTALLERS = {
    "npm": "npm install --prefer-offline --no-audit --no-fund",
    "pnpm": "pnpm install --prefer-offline --no-frozen-lockfile --config.confirmModulesPurge=false",
    "yarn": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    "bun": "bun install",
}
_DEPENDENCY_FIELDS = (
    *("dependencies", "devDependencies", "optionalDependencies", "peerDependencies"),
    *("workspaces", "overrides", "resolutions", "pnpm"),
)
# These decide how the other packages of a workspace are linked to this one.
_MEMBER_FIELDS = ("name", "bin")


class Node(Project):
    name = "JavaScript"
    manifest_names = ("package.json", ".npmrc", "patches/*.patch", *_MANAGERS)
    relocated = ("*node_modules/.bin/*", "*/.modules.yaml", "*/.pnpm-workspace-state*")
    caches = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")

    def __init__(self, checkout: str, folder: str, manager: str):
        super().__init__(checkout, folder)
        self.manager = manager
        self.inner_projects: list[str] = []

    @classmethod
    def find(cls, checkouts: Sequence[str], manifests: Manifests) -> list[Self]:
        projects: list[Self] = []
        for folder in folders_with(manifests, ("package.json", "pnpm-workspace.yaml")):
            outer = [project for project in projects if is_below(folder, project.folder)]
            locks = [name for name in _MANAGERS if os.path.join(folder, name) in manifests]
            modules = os.path.join(checkouts[0], folder, _MODULES)
            # Deep in the tree, a package that the user never installed is an example or a fixture.
            if (locks or not outer) and ("/" not in folder or os.path.isdir(modules)):
                unlocked = "pnpm" if os.path.isdir(os.path.join(modules, ".pnpm")) else "npm"
                projects.append(
                    cls(checkouts[0], folder, _MANAGERS[locks[0]] if locks else unlocked)
                )
                for project in outer:
                    project.inner_projects.append(folder)
        return projects

    def describe(self) -> str:
        count = len(self.installed(self.checkout))
        copies = (
            "a copy of node_modules" if count == 1 else f"copies of {count} node_modules folders"
        )
        return f"{copies}, made by {self.manager}" if count else "no node_modules"

    def lacks(self, manifests: Manifests) -> Iterator[Lack]:
        if self.declared(manifests) and not self.installed(self.checkout):
            yield Lack("its dependencies, which are not installed", self.advice({}))
        entry_points = [
            os.path.normpath(self.path(os.path.dirname(path), target))
            for path, content in self._own_files(manifests, ["package.json"]).items()
            if path != "package.json"
            for field in ("main", "module", "types", "exports")
            for target in _strings_in((_parsed(content) or {}).get(field))
        ]
        question = ("check-ignore", "--", *entry_points)
        if entry_points and (ignored := Git(self.checkout).query(*question)):
            built = ignored.partition("\n")[0]
            yield Lack(f"build output, such as {built}", "build it in the check, before the tests")

    def installed(self, root: str) -> list[str]:
        packages = Git(root).fields("ls-files", "-z", "--", ":(glob)**/package.json")
        folders = {self.folder, *map(os.path.dirname, packages)}
        found = (os.path.join(folder, _MODULES) for folder in folders if self._holds(folder))
        return sorted(path for path in found if os.path.isdir(os.path.join(root, path)))

    def declared(self, manifests: Manifests) -> Declared:
        sections: Declared = {}
        files = self._own_files(manifests, self.manifest_names)
        root = _parsed(files.get("package.json", b"")) or {}
        is_workspace = "workspaces" in root or "pnpm-workspace.yaml" in files
        for path, content in files.items():
            if "/" in path and not is_workspace and not path.startswith("patches/"):
                continue
            package = _parsed(content) if os.path.basename(path) == "package.json" else None
            fields = (*_DEPENDENCY_FIELDS, *(_MEMBER_FIELDS if is_workspace else ()))
            if package is None:
                sections[path] = [digest(content)]
            elif asked := {field: package[field] for field in fields if package.get(field)}:
                sections[path] = [json.dumps(asked, sort_keys=True)]
        return sections

    def installer(self, before: Declared, after: Declared) -> str | None:
        # With NODE_ENV=production, installers would remove the test runner.
        install = f"NODE_ENV=development {_INSTALLERS[self.manager]}"
        return install if after else f"rm -rf {_MODULES}"

    def users_installer(self, declared: Declared) -> str | None:
        return f"{self.manager} install"

    def _holds(self, path: str) -> bool:
        inner = any(is_below(path, folder) for folder in self.inner_projects)
        return is_below(path, self.folder) and not inner and f"{_MODULES}/" not in path

    def _own_files(self, manifests: Manifests, patterns: Sequence[str]) -> Mapping[str, bytes]:
        files = self.own(manifests, patterns)
        return {path: content for path, content in files.items() if self._holds(self.path(path))}


def _parsed(content: bytes) -> dict[str, Any] | None:
    """Returns the fields of a package.json, or None if it is malformed."""
    try:
        package = json.loads(content)
    except ValueError:
        return None
    return package if isinstance(package, dict) else None


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for each in value.values():
            yield from _strings_in(each)
