"""Choosing which of another tool's files may be sealed. A checkpoint never holds a secret."""

import os
from collections.abc import Iterable

from dwp_git.errors import DwpError
from dwp_git.files import resolve_inside
from dwp_git.model.secrets import Masker
from dwp_git.record.folder.plan_folder import LARGEST_READ, read_inside
from dwp_git.record.store.files import Line


def _holds_secret(data: bytes, masker: Masker) -> bool:
    return masker.finds(data.decode(errors="replace"))


def refuse_secrets(lines: list[Line], masker: Masker) -> None:
    """Refuses the lines of one record file if they hold a secret, and names the first that does."""
    if _holds_secret(b"".join(line.data for line in lines), masker):
        line = next((each for each in lines if _holds_secret(each.data, masker)), lines[0])
        raise DwpError(
            f"{line.file}:{line.number} holds what looks like a secret",
            hint="take it out, since a sealed record is never edited; then run this again",
        )


def sealable_attachments(
    folder: str, names: Iterable[str], masker: Masker
) -> tuple[dict[str, bytes], list[str]]:
    """Returns the named files that can be sealed, and a remark on each that is there but cannot."""
    files, remarks = {}, []
    for name in dict.fromkeys(names):
        if not os.path.isfile(resolve_inside(folder, name) or ""):
            continue
        data = read_inside(folder, name, LARGEST_READ)
        if data is None:
            remarks.append(f"{name} is not sealed: it is larger than {LARGEST_READ >> 20} MB")
        elif _holds_secret(data, masker):
            remarks.append(f"{name} is not sealed: it holds what looks like a secret")
        else:
            files[name] = data
    return files, remarks
