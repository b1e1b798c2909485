"""`template`: the one thing that it asks of the repository, so that `create` takes its output."""

from dwp_git.errors import DwpError
from dwp_git.git.repository import find_repository
from dwp_git.host.abilities import enabled_transports


def may_delegate_here() -> bool:
    try:
        return bool(enabled_transports(find_repository().root))
    except DwpError:  # outside a repository there is nothing to go by
        return True
