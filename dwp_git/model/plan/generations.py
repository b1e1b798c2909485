"""The generations of the standard that we run, and every way in which they differ.

Code asks this table, and never compares a generation's name. `schemas/` states the fields that
each generation adds.
"""

from typing import NamedTuple

from dwp_git.errors import DwpError


class Generation(NamedTuple):
    name: str  # the version in the URLs of its contracts and events
    manifest: str  # the version of its manifest's schema
    snapshot: str  # the version of its state.json
    delegation: bool  # it has `parallel_safe` and the `delegation` event
    blockers: bool  # it has the `blocker` event, and a snapshot's `blocker` is an object
    creatable: bool  # `create` makes such plans; the others can only be adopted


GENERATIONS = {
    "v6": Generation("v6", "v6", "v6", delegation=False, blockers=False, creatable=False),
    "v7": Generation("v7", "v7", "v6", delegation=True, blockers=False, creatable=True),
    "v8": Generation("v8", "v7", "v8", delegation=True, blockers=True, creatable=True),
}
DEFAULT_GENERATION = "v7"


class Unsupported(DwpError):
    """A plan is of a generation that we do not run."""

    def __init__(self, subject: str, generation: str):
        super().__init__(
            f"{subject} is of generation {generation}, which is unsupported",
            hint=f"git dwp runs {', '.join(GENERATIONS)}, and leaves this plan alone; "
            "use the tool that wrote it",
        )
