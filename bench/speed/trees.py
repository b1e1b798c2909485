"""A repository's files and history, from a seed or from this Python's standard library."""

import sysconfig
from collections.abc import Iterator
from pathlib import Path
from random import Random

from speed.calls import git, unhooked
from speed.shapes import sentence

_NOT_SOURCE = {"site-packages", "__pycache__", "lib-dynload"}
_LARGEST_FILE = 2 << 20


def _made_up(random: Random, count: int) -> Iterator[tuple[str, bytes]]:
    """Yields files of about 2 KB, 25 to a folder."""
    lines = [sentence(random, 8) for _ in range(1_000)]
    for number in range(count):
        text = "\n".join(random.choices(lines, k=random.randint(5, 70)))
        yield f"src/p{number // 500}/m{number // 25 % 20}/f{number}.txt", text.encode()


def _standard_library() -> Iterator[tuple[str, bytes]]:
    root = Path(sysconfig.get_path("stdlib"))
    for file in sorted(root.rglob("*")):
        path = file.relative_to(root)
        wanted = _NOT_SOURCE.isdisjoint(path.parts) and file.is_file()
        if wanted and file.stat().st_size < _LARGEST_FILE:
            yield str(path), file.read_bytes()


def _commit(number: int, files: Iterator[tuple[str, bytes]]) -> Iterator[bytes]:
    yield b"commit refs/heads/main\n"
    yield b"committer Bench <bench@example.com> %d +0000\n" % (1_600_000_000 + number * 60)
    yield b"data <<END\nChange %d\nEND\n" % number
    for path, content in files:
        yield b"M 644 inline %b\ndata %d\n%b\n" % (path.encode(), len(content), content)


def make_repository(root: Path, random: Random, files: int | None, commits: int = 1) -> None:
    root.mkdir(parents=True)
    git(root, "init", "--quiet").run()
    stream = list(_commit(0, _standard_library() if files is None else _made_up(random, files)))
    for number in range(1, commits):
        stream += _commit(number, iter([("NEWS", sentence(random, 10).encode())]))
    git(root, "fast-import", "--quiet").run(b"".join(stream))
    git(root, "reset", "--quiet", "--hard").run()


def set_up_dwp(root: Path) -> None:
    git(root, "dwp", "init", "--enable", "local").run()
    git(root, "add", "--all").run()
    unhooked(root, "commit", "--quiet", "--message", "Set up git dwp").run()


def stage(root: Path, path: str, text: str) -> None:
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text(text)
    git(root, "add", "--", path).run()
