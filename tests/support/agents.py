"""Scripted agents, and plans for them."""

import shlex

from support.processes import wait_until

WRITER = "echo done > src/writer.txt"
# Does any task of `plan_of`: each wants the word "done" in a file named after it.
ANY_TASK = 'echo done > "${DWP_TASK#T-}.txt"'


def task(name, *more, gate=None):
    """`more` are further lines of TOML."""
    gate = gate or f"grep -q done {name}.txt"
    lines = [f'id = "{name}"', f'title = "Write {name}"', f'touches = ["{name}.txt"]']
    return "\n".join(["[[task]]", *lines, f"gate = '''{gate}'''", *more, ""])


def plan_of(*parts, name="some work", top=""):
    return "\n".join([f'name = "{name}"', 'goal = "It works."', "delegate = true", top, *parts])


class Latch:
    """Holds a script until the test opens it, so that no test depends on time."""

    def __init__(self, folder, name="latch"):
        self.reached_file = folder / f"{name}.reached"
        self.open_file = folder / f"{name}.open"
        reached, opened = shlex.quote(str(self.reached_file)), shlex.quote(str(self.open_file))
        # The count is a bound for a test that fails before it opens the latch.
        self.script = (
            f"echo $$ > {reached}; n=0; "
            f"until [ -e {opened} ] || [ $n -gt 2400 ]; do sleep 0.05; n=$((n+1)); done"
        )

    def await_arrival(self):
        wait_until(lambda: self.reached_file.exists() and self.reached_file.read_text())
        return int(self.reached_file.read_text())

    def open(self):
        self.open_file.touch()
