"""Commentary from any layer. Only the command line decides whether and how it is shown."""

from collections.abc import Iterator
from contextlib import contextmanager


class Listener:
    """Hears nothing. The command line installs one that writes to stderr."""

    def warning(self, text: str) -> None:
        pass

    def info(self, text: str) -> None:
        pass

    def plan_named(self, name: str) -> None:
        pass

    @contextmanager
    def working(self, text: str) -> Iterator[None]:
        yield


listener = Listener()


def warn(text: str) -> None:
    listener.warning(text)


def inform(text: str) -> None:
    listener.info(text)


def plan_named(name: str) -> None:
    """Says that the user picked one of several plans, so that suggested commands name it too."""
    listener.plan_named(name)


@contextmanager
def working(text: str) -> Iterator[None]:
    """Marks a step that may take long, so that a terminal can show progress."""
    with listener.working(text):
        yield
