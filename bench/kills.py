"""Cuts git dwp's writing commands off, and checks that nothing is lost. Run it as bench/kills."""

import argparse
import os
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, islice, repeat
from multiprocessing import get_context
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from conftest import GIT_CONFIG
from support.crash_jobs import JOBS
from support.crash_trials import Trials, nearly_full, read_only
from support.launched import Launcher, obeying_permissions

FAULTS = {
    "kill": "SIGKILL just before a write, rename, fsync or git call, or halfway through a write",
    "moment": "SIGKILL at a random moment, to the git commands under way as well",
    "full": "from some point on, every write of the process fails with ENOSPC",
    "disk": "a small file system that is really full, but for a few pages",
    "read-only": "one folder at a time cannot be written",
}
UNAVAILABLE = 77
_OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
_MOST_FREE_PAGES = 256


def seal_environment(home):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=path, LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
    (home / ".gitconfig").write_text(GIT_CONFIG)


def faults_for(trials, kind, random, disk):
    """Returns the ways to cut this job off, shuffled, as arguments of `Trials.attempt`."""
    moments = ({"fault": "kill-after", "at": random.uniform(0, trials.seconds)} for _ in repeat(0))
    if kind == "moment":
        return moments
    if kind == "read-only":
        faults = [{"obstacle": read_only(folder)} for folder in trials.folders()]
    elif kind == "disk":
        enough = 2
        while enough < _MOST_FREE_PAGES and trials.attempt(nearly_full(disk, enough)).returncode:
            enough *= 2
        faults = [{"obstacle": nearly_full(disk, pages)} for pages in range(enough)]
    else:
        faults = [{"fault": kind, "at": at} for at in range(len(trials.points))]
    # The threads of a run take the points in no fixed order.
    if kind == "kill" and trials.name.startswith("run"):
        faults += islice(moments, len(faults))
    random.shuffle(faults)
    return chain(faults, moments) if kind == "kill" else faults


def try_job(options, share, name):
    """Counts the trials, those that stopped the command, and those that broke a promise."""
    count, random = Counter(), Random(f"{options.seed} {name}")
    prefix = obeying_permissions() if options.fault == "read-only" else ()
    with tempfile.TemporaryDirectory(prefix="kills-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        seal_environment(folder)
        disk = folder / "disk"
        disk.mkdir()
        if options.fault == "disk":
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=True)
        with Launcher(prefix) as launcher:
            trials = Trials(name, disk, launcher, copies=folder)
            count["points"] = len(trials.points)
            # A kill that comes after the command has ended does not count.
            counted = "struck" if options.fault in ("kill", "moment") else "trials"
            for fault in faults_for(trials, options.fault, random, disk):
                if max(count[counted], count["broken"]) >= share:
                    break
                count["trials"] += 1
                try:
                    count["struck"] += trials.attempt(**fault).returncode != 0
                except Exception:
                    count["broken"] += 1
                    traceback.print_exc(limit=-3)
        if options.fault == "disk":
            subprocess.run(["umount", "--lazy", disk], check=True)
    return count


def unavailable(what):
    print(f"this machine cannot {what}", file=sys.stderr)
    sys.exit(UNAVAILABLE)


def prepare_machine(options):
    if options.fault == "read-only" and obeying_permissions() is None:
        unavailable("make root obey permissions; run this as another user")
    if options.fault == "disk" and not options.own_mounts:
        probe = f"{' '.join(_OWN_MOUNTS)} mount -t tmpfs tmpfs /tmp"
        if subprocess.run(probe, shell=True, capture_output=True).returncode:
            unavailable("mount a file system in a user namespace; use --fault full")
        os.execvp("unshare", [*_OWN_MOUNTS, sys.executable, *sys.argv, "--own-mounts"])


def main():
    kinds = "\n".join(f"  {kind:10} {meaning}" for kind, meaning in FAULTS.items())
    parser = argparse.ArgumentParser(
        "bench/kills",
        epilog=f"faults:\n{kinds}\n\njobs: {' '.join(JOBS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="default: all")
    parser.add_argument("--fault", choices=FAULTS, default="kill")
    parser.add_argument("--trials", type=int, default=1000, help="shared evenly among the jobs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, default=os.process_cpu_count())
    parser.add_argument("--own-mounts", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no such job: {' '.join(unknown)}")
    prepare_machine(options)
    names, columns = options.jobs or list(JOBS), ("points", "trials", "struck", "broken")
    total = Counter()
    print(f"{'job':14}", *(f"{column:>9}" for column in columns))
    # The default, a fork server, needs a socket in TMPDIR, whose path may be too long for one.
    with ProcessPoolExecutor(options.workers, get_context("spawn")) as pool:
        share = -(-options.trials // len(names))
        for name, count in zip(
            names, pool.map(partial(try_job, options, share), names), strict=True
        ):
            print(f"{name:14}", *(f"{count[column]:9}" for column in columns), flush=True)
            total.update(count)
    print(f"{'all':14}", *(f"{total[column]:9}" for column in columns))
    return bool(total["broken"]) or not total["trials"]


if __name__ == "__main__":
    sys.exit(main())
