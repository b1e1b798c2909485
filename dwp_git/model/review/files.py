"""Where an agent's review is sealed: its prompt and its reply, each pinned by a digest."""

from dwp_git.model.canonical import Json
from dwp_git.model.journal.pairs import is_marked, pairs_of


def review_file(digest: str, part: str) -> str:
    """Returns the name of a review's `prompt` or `reply`.

    Equal texts share a file, and no other text replaces it.
    """
    return f"analysis_results/reviews/{part}-{digest.removeprefix('sha256:')[:16]}.md"


def review_files(event: Json) -> dict[str, str]:
    """Returns the files that a review's event pins, with their digests."""
    if not (event.get("statement", "").startswith("REVIEW: ") and is_marked(event)):
        return {}
    pairs = pairs_of(event)
    return {review_file(pairs[p], p): pairs[p] for p in ("prompt", "reply") if p in pairs}
