"""How many delegates may be open at once."""

from dwp_git.errors import DwpError
from dwp_git.git.repository import Repository

_USUAL = 8
_MOST = {"herdr": 4}  # herdr-peers refuses a fifth open ask


def fan_out_of(repo: Repository, via: str) -> int:
    configured = repo.number("dwp.maxdelegates", _USUAL)
    if configured < 1:
        raise DwpError(
            f"dwp.maxDelegates is {configured}, so nothing can be delegated",
            hint=f"git config dwp.maxDelegates {_USUAL}",
        )
    return min(configured, _MOST.get(via, configured))
