"""What sealing a plan must know of the repository, and the rules that rest on it."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.model.paths.patterns import Surface, literal_part, names_of
from dwp_git.model.secrets import Masker
from dwp_git.validation import Path, Problem

MOST_TASKS = 2_000
MOST_PATHS = 20_000
NO_TRANSPORT = "this repository enables no delegation addon"
ENABLE_TRANSPORT = "git dwp config enable local"
_ASKED_AT_ONCE = 500


class Surroundings(NamedTuple):
    """The facts about the repository that the pure model cannot look up for itself."""

    has_transport: bool
    masker: Masker
    # Where symbolic links take a relative path, relative to the root; None if out of it.
    resolve: Callable[[str], str | None]
    # The submodule or nested repository that one of these literal paths lies in.
    nested: Callable[[list[str]], str | None]


def refuse_oversize(file: str, tasks: object, surface_key: str) -> None:
    """Refuses a plan with too many tasks or paths. Call it before validating, which is slow."""
    if not isinstance(tasks, list):
        return
    surfaces = (task.get(surface_key) for task in tasks if isinstance(task, dict))
    paths = sum(len(surface) for surface in surfaces if isinstance(surface, list))
    for count, most, what in ((len(tasks), MOST_TASKS, "tasks"), (paths, MOST_PATHS, "task paths")):
        if count > most:
            raise DwpError(
                f"{file} has {count:,} {what}, and a plan may have {most:,}",
                hint="split it into several plans",
            )


def secret_problems(value: object, masker: Masker, path: Path = ()) -> Iterator[Problem]:
    """Yields each secret in a plan.

    Its text goes into prompts and checkpoints, and cannot be masked once it is sealed.
    """
    if isinstance(value, str) and masker.finds(value):
        yield Problem(
            path,
            "holds what looks like a secret, perhaps of a .env; name its variable",
        )
    elif isinstance(value, dict | list):
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from secret_problems(part, masker, (*path, step))


def path_problem(pattern: str, surroundings: Surroundings, *, generated: bool) -> str | None:
    """Returns why no plan may name the pattern, as the end of a sentence, or None if it may.

    Build output is often a link to elsewhere, and is only ever left alone, so it may be one.
    """
    names = names_of(pattern)
    if names is None or names[:1] == ("~",):
        return "must be a path from the repository's root, with no `..`"
    if _is_reserved(names):
        return "lies in .git or .dwp, which no task may change"
    real = "" if generated else surroundings.resolve("/".join(literal_part(names)))
    if real is None:
        return "leads out of the repository through a symbolic link"
    if _is_reserved(tuple(real.split("/"))):
        return "leads into .git or .dwp through a symbolic link"
    return None


def _is_reserved(names: tuple[str, ...]) -> bool:
    # Without regard to case, as the usual file system on macOS sees them.
    lowered = [name.lower() for name in names]
    return ".git" in lowered or lowered[:1] == [".dwp"]


def why_not_parallel(surfaces: Mapping[str, Surface], surroundings: Surroundings) -> dict[str, str]:
    """Returns why tasks cannot be `parallel_safe`, apart from overlaps with other tasks."""
    if not surroundings.has_transport:
        return dict.fromkeys(surfaces, NO_TRANSPORT)
    places = {
        task: [surroundings.resolve(prefix) or prefix for prefix in surface.prefixes if prefix]
        for task, surface in surfaces.items()
    }
    nested = _nested_places([place for each in places.values() for place in each], surroundings)
    reasons = {}
    for task, surface in surfaces.items():
        if surface.whole_tree:
            reasons[task] = "its paths are the whole tree, so its output has no bounds"
        elif inner := next(filter(None, map(nested.get, places[task])), None):
            reasons[task] = (
                f"its paths lie in the nested repository {inner}, which needs a plan of its own"
            )
    return reasons


def _nested_places(places: list[str], surroundings: Surroundings) -> dict[str, str]:
    """Returns the nested repository of each place that lies in one.

    Each question costs a git process.
    """
    found: dict[str, str] = {}
    for start in range(0, len(places), _ASKED_AT_ONCE):
        unknown = places[start : start + _ASKED_AT_ONCE]
        while inner := surroundings.nested(unknown):
            found |= {place: inner for place in unknown if f"{place}/".startswith(f"{inner}/")}
            unknown = [place for place in unknown if place not in found]
    return found
