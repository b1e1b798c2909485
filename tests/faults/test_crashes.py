"""A seeded sample of the trials that `bench/kills` runs in full."""

import subprocess
import sys
from random import Random

import pytest

from support.crash_jobs import JOBS
from support.crash_trials import Trials, read_only
from support.launched import KILLED, Launcher, obeying_permissions
from support.project import CHECKOUT

COMMANDS = [name for name in JOBS if not name.startswith("run")]


def around_the_seal(points):
    """The moments with the journal written and no seal, a torn seal, and a seal and no more."""
    opens = [number for number, point in enumerate(points) if point.endswith("/seals")]
    return {opens[-1] + step for step in (0, 2, 5)} if opens else set()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_killed_command_or_a_failed_write_loses_nothing(name, tmp_path):
    trials, random = Trials(name, tmp_path), Random(name)
    points = range(len(trials.points))
    for at in {*random.sample(points, 2), *around_the_seal(trials.points)}:
        assert trials.attempt(fault="kill", at=at).returncode == KILLED
    trials.attempt(fault="full", at=random.choice(points))


def test_a_run_killed_at_any_step_lands_each_task_once(tmp_path):
    trials = Trials("run", tmp_path)
    for share in (0.15, 0.45, 0.75):
        trials.attempt(fault="kill", at=int(share * len(trials.points)))
    # The last write of all has no later one to clear up after it.
    last = max(at for at, point in enumerate(trials.points) if point.endswith(".summary.tmp"))
    trials.attempt(fault="kill", at=last)


@pytest.mark.skipif(obeying_permissions() is None, reason="root ignores permissions here")
@pytest.mark.parametrize(
    ("name", "folder", "code"),
    [
        ("append", ".git/dwp/plans", 1),
        ("append", ".dwp", 0),
        ("complete", ".git/refs", 0),
        ("integrate", "src", 5),
        ("collect", ".git/objects", 1),
    ],
)
def test_a_read_only_folder_loses_nothing(name, folder, code, tmp_path):
    with Launcher(obeying_permissions()) as launcher:
        trials = Trials(name, tmp_path, launcher)
        done = trials.attempt(read_only(trials.project.root / folder))
    assert done.returncode == code
    assert ("hint: " if code else "warning: ") in done.stderr


def test_a_disk_that_is_really_full_loses_nothing():
    bench = [sys.executable, CHECKOUT / "bench/kills.py", "--fault", "disk", "--trials", "6"]
    done = subprocess.run([*bench, "gate", "integrate"], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr
