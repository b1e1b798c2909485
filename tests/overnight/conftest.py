import shlex

import pytest


class Replier:
    """A read-only agent that gives the prepared replies in turn, and keeps its prompts."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        at = shlex.quote(str(folder))
        self.script = f"n=$(ls {at} | grep -c prompt); cat > {at}/prompt$n; cat {at}/reply$n"
        self.command = ("--", "sh", "-c", self.script)

    def will_say(self, *replies):
        for number, reply in enumerate(replies, len(self.prompts)):
            (self.folder / f"reply{number}").write_text(reply)
        return self.command

    @property
    def prompts(self):
        return [path.read_text() for path in sorted(self.folder.glob("prompt*"))]


@pytest.fixture
def replier(tmp_path):
    return Replier(tmp_path / "replier")
