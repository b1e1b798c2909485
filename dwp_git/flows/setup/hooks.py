"""Installing and removing the hooks on request."""

from dwp_git.errors import WrongUsage
from dwp_git.flows.write_access import writable_repository
from dwp_git.git.hooks.check import guard_off
from dwp_git.git.hooks.install import install_hooks, uninstall_hooks


def install(*, server: bool) -> tuple[list[str], bool]:
    """Returns lines to tell the user, and whether the guard is on now."""
    repo = writable_repository(allow_bare=True)
    if server and not repo.bare:
        raise WrongUsage(
            "--server is for the bare repository that people push to, and this is a checkout",
            hint="run it in that repository; to guard this checkout: git dwp hooks install",
        )
    if repo.bare and not server:
        raise WrongUsage(
            "nobody commits in a bare repository",
            hint="to check what is pushed here: git dwp hooks install --server",
        )
    return install_hooks(repo, server=server), guard_off(repo) is None


def uninstall() -> list[str]:
    return uninstall_hooks(writable_repository(allow_bare=True))
