"""Go. Its module and build caches are keyed by content, so all worktrees share the user's."""

import os
from collections.abc import Mapping, Sequence
from typing import Self

from dwp_git.pool.environments.project import (
    Declared,
    Manifests,
    Place,
    Project,
    digest,
    folders_with,
    prepended,
)


class Go(Project):
    name = "Go"
    manifest_names = ("go.mod", "go.sum", "go.work")

    @classmethod
    def find(cls, checkouts: Sequence[str], manifests: Manifests) -> list[Self]:
        return [cls(checkouts[0], "")] if folders_with(manifests, ["go.mod"]) else []

    def describe(self) -> str:
        return "your module and build caches, and a GOBIN of its own"

    def installed(self, root: str) -> list[str]:
        return ["vendor"] if os.path.isfile(os.path.join(root, "vendor", "modules.txt")) else []

    def declared(self, manifests: Manifests) -> Declared:
        """Returns what the manifests declare.

        Go fetches modules by itself, so only a vendor folder can fall behind.
        """
        files = self.own(manifests, self.manifest_names) if self.installed(self.checkout) else {}
        return {path: [digest(content)] for path, content in files.items()}

    def installer(self, before: Declared, after: Declared) -> str | None:
        return self.users_installer(after)

    def users_installer(self, declared: Declared) -> str | None:
        return "go work vendor" if "go.work" in declared else "go mod vendor"

    def variables(self, place: Place, inherited: Mapping[str, str]) -> dict[str, str]:
        programs = os.path.join(place.scratch, "go", "bin")
        return {"GOBIN": programs, "PATH": prepended([programs], inherited.get("PATH"))}
