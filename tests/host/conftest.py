import pytest

from dwp_git import notices
from support.host import Heard, limit_path


@pytest.fixture
def root(tmp_path):
    """A working tree's folder, on a machine that has git and no other addon."""
    limit_path("git", "sleep", "cat")
    (tmp_path / "root").mkdir()
    return str(tmp_path / "root")


@pytest.fixture
def warnings(monkeypatch):
    monkeypatch.setattr(notices, "listener", Heard())
    return notices.listener.warnings
