"""Each writing command as a job to cut off: what precedes it, and what must hold in the end."""

import json
import shutil
from collections.abc import Callable
from typing import NamedTuple

from support.processes import wait_until
from support.project import PLAN, Project
from support.records import sealed_journal

WRITE = "echo done > src/writer.txt"
# Its first try at `writer` fails the gate, so that a run also rejects a candidate.
AGENT = """case $DWP_TASK in
T-writer) if mkdir "$0" 2>/dev/null; then echo wrong; else echo done; fi > src/writer.txt ;;
T-route) echo done > src/route.txt ;;
T-docs) mkdir -p docs && echo done > docs/export.txt ;;
esac"""
LAUNCH = ("delegate", "launch", "-t", "writer", "--start", "--", "sh", "-c")
COLLECT = ("delegate", "collect", "-t", "writer", "--wait")
INTEGRATE = ("delegate", "integrate", "-t", "writer")
NOTE = ("append", "--type", "observation", "--json", '{"statement": "noted"}')


class Job(NamedTuple):
    prepare: Callable  # once; the folders that it leaves are copied for each trial
    command: Callable  # gives the arguments, and may start what a copy cannot hold
    finish: Callable  # runs the command again, as its user would, and checks the outcome
    damaged: bool = False  # the record does not verify beforehand


def initialised(project):
    project.dwp("init", "--enable", "local")
    project.commit("Set up git dwp")
    project.write("README.md", "An edit that is not staged.\n")
    project.write("notes.txt", "Untracked.\n")
    project.write("src/app.txt", "Staged.\n")
    project.git("add", "src/app.txt")


def planned(project):
    initialised(project)
    project.create()


def launched(project):
    planned(project)
    project.dwp(*LAUNCH, WRITE)
    wait_until(
        lambda: '"running"' not in project.dwp("--format=json", "delegate", "observe").stdout
    )


def collected(project):
    launched(project)
    project.dwp(*COLLECT)


def integrated(project):
    collected(project)
    project.dwp(*INTEGRATE)


def gated(project):
    integrated(project)
    project.dwp("gate", "-t", "writer")


def landed_tasks(project):
    return project.git("log", "--format=%(trailers:key=DWP-Task,valueonly)").split()


def _states(project):
    events = map(json.loads, sealed_journal(project.store).splitlines())
    return [event["state"] for event in events if event["type"] == "delegation"]


def _finish_init(project, command):
    project.dwp(*command)
    assert project.read(".gitignore").count("!.dwp/config.json") == 1
    assert project.read(".gitignore").startswith("*.log\n")
    assert project.json("abilities")["abilities"]["subagents"]
    project.create()
    assert "own hook" in project.run("git", "commit", "--allow-empty", "-m", "x").stderr
    journal = project.folder / "journal.ndjson"
    journal.write_bytes(journal.read_bytes() + b"{}\n")
    assert "repair" in project.run("git", "commit", "--allow-empty", "-m", "y", expect=1).stderr
    project.dwp("repair")


def _with_own_files(project):
    project.write(".gitignore", "*.log\n")
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho own hook\n", 0o755)


def _finish_creation(project, command):
    project.dwp(*command)
    assert [path.name for path in project.store.parent.iterdir()] == ["PLAN_001_csv_export"]
    assert len(project.events("approval")) == 1
    assert len(project.statements("ADOPTED:")) == (command[0] == "adopt")
    assert (project.folder / "README.md").exists()
    _require_checkpoint(project)


def _beside(project, name):
    return Project(Project.with_first_commit(project.root.parent / name).root, project.launcher)


def _with_foreign_folder(project):
    other = _beside(project, "other")
    collected(other)
    shutil.copytree(other.folder, project.root.parent / "PLAN_001_csv_export")
    initialised(project)


def _with_remote(project):
    project.git("init", "--quiet", "--bare", "--template=", "../remote.git")
    project.git("remote", "add", "origin", "../remote.git")


def _with_work_to_push(project):
    gated(project)
    _with_remote(project)


def _with_plan_to_fetch(project):
    other = _beside(project, "other")
    collected(other)
    _with_remote(other)
    other.dwp("sync")
    initialised(project)
    _with_remote(project)
    return other


def _with_events_to_fetch(project):
    other = _with_plan_to_fetch(project)
    project.dwp("sync")
    for command in (INTEGRATE, ("gate", "-t", "writer"), _amendment(other), ("sync",)):
        other.dwp(*command)


def _finish_sync(project, command):
    project.dwp(*command)
    journal = f"refs/dwp/plans/{project.store.name}:journal.ndjson"
    pushed = project.git("show", journal, cwd="../remote.git").encode() + b"\n"
    assert pushed == sealed_journal(project.store)
    assert not project.events("journal_repair"), "fetching forked the history"


def _amendment(project):
    project.write("../plan.toml", PLAN.replace("grep -q done docs", "grep -q fine docs"))
    note = project.write("../note.txt", "I agree.\n")
    return "amend", "../plan.toml", "--reason", "A better check", "--human-note", note


def _finish_amendment(project, command):
    project.dwp(*command)
    assert len(project.events("amendment")) == 1
    assert "grep -q fine" in (project.folder / "contracts/contract.r2.json").read_text()
    _require_checkpoint(project)


def _finish_start(project, command):
    project.dwp(*command)
    assert len(project.events("task_start")) == len(project.events("selection")) == 1


def _finish_launch(project, command):
    if project.dwp(*command, expect=None).returncode:  # the first got as far as its supervisor
        assert list(project.root.glob(".git/dwp/runs/*/*/supervisor*"))
        if project.dwp(*COLLECT, expect=None).returncode:
            project.dwp(*command)
    if _states(project)[-1] == "launched":
        project.dwp(*COLLECT)
    for result in project.store.glob("analysis_results/*/*/result.json"):
        changed = json.loads(result.read_text())["changed_paths"]
        assert changed in ([], ["src/writer.txt"]), "a half-made checkout was taken for work"
    _finish_integration(project, INTEGRATE)


def _finish_collection(project, command):
    project.dwp(*command, expect=5 if _states(project)[-1] == "completed" else 0)
    assert _states(project) == ["launched", "completed"]
    _finish_integration(project, INTEGRATE)


def _cancellation(project):
    mark = project.root.parent / "written"
    project.dwp(*LAUNCH, f"{WRITE}; touch '{mark}'; exec sleep 120")
    wait_until(mark.exists)
    return "delegate", "cancel", "-t", "writer"


def _finish_cancellation(project, command):
    project.dwp(*command, expect=5 if _states(project)[-1] == "cancelled" else 0)
    assert _states(project) == ["launched", "cancelled"]
    assert "+done" in project.dwp("delegate", "diff", "-t", "writer").stdout


def _finish_integration(project, command):
    project.dwp(*command)
    assert landed_tasks(project) == ["T-writer"]
    assert project.read("src/writer.txt") == "done\n"
    [said] = project.statements("INTEGRATED:")
    assert said.endswith(project.git("rev-parse", "HEAD"))


def _finish_gate(project, command):
    project.dwp(*command)
    assert {event["exit_code"] for event in project.events("gate_run")} == {0}


def _finish_completion(project, command):
    project.dwp(*command)
    assert project.statements("COMPLETED:") == ["COMPLETED: T-writer"]
    _require_checkpoint(project)


def _finish_append(project, command):
    sealed = project.dwp("log").stdout.count("noted")
    project.dwp(*command)
    assert project.statements("noted") == ["noted"] * (sealed + 1)


def _with_raw_write(project):
    collected(project)
    journal = project.folder / "journal.ndjson"
    journal.write_bytes(journal.read_bytes() + b"forged\n")
    (project.folder / "contract.json").write_text("forged too")


def _with_cut_store(project):
    collected(project)
    journal = project.store / "journal.ndjson"
    journal.write_bytes(journal.read_bytes()[:-700])
    (project.store / "contract.json").unlink()


def _finish_repair(project, command):
    project.dwp(*command)
    causes = " ".join(event["cause"] for event in project.events("journal_repair"))
    assert "journal.ndjson" in causes
    assert "contract.json" in causes
    assert _states(project) == ["launched", "completed"]
    if "raw write" in causes:
        kept = {file.read_bytes() for file in (project.store / "quarantine").iterdir()}
        assert {b"forged\n", b"forged too"} <= kept


def _run(project):
    return "run", "--dirty", "--", "sh", "-c", AGENT, project.root.parent / "tried"


def _finish_run(project, command):
    done = {task for task, status in project.statuses().items() if status == "completed"}
    assert done <= set(landed_tasks(project)), "completed, and not landed"
    project.dwp(*command)
    assert sorted(landed_tasks(project)) == ["T-docs", "T-route", "T-writer"]
    assert "wrong" not in project.git("log", "--walk-reflogs", "--patch", "--format=", "main")
    assert len(project.statements("INTEGRATED:")) == 3
    assert len(project.statements("COMPLETED:")) == 3
    _require_checkpoint(project)


def _with_a_busy_queue(project):
    """Every task adds to a shared file, a check reformats the work, and a hook sees each commit."""
    initialised(project)
    project.write(".git/hooks/commit-msg", '#!/bin/sh\ngrep -q DWP-Task "$1"\n', 0o755)
    tidy = "[ ! -e NEWS ] || { tr t T < NEWS > .news; mv .news NEWS; }"
    invariant = f'[[invariant]]\nid = "tidy"\nstatement = "It is tidy."\ncheck = "{tidy}"\n'
    project.create('shared = ["NEWS"]\n' + PLAN + invariant)


def _run_busy_queue(project):
    agent = f'{AGENT}; grep -qis "$DWP_TASK" NEWS || echo "t $DWP_TASK" >> NEWS'
    return "run", "--checks", "3", "--", "sh", "-c", agent, project.root.parent / "tried"


def _finish_busy_queue(project, command):
    _finish_run(project, command)
    assert sorted(project.read("NEWS").splitlines()) == ["T T-docs", "T T-rouTe", "T T-wriTer"]


def _with_stray_work(project):
    initialised(project)
    project.create("retries = 0\n" + PLAN)
    project.dwp("run", "-t", "writer", "--", "sh", "-c", f"{WRITE}; echo x > stray", expect=4)


def _approval(project):
    return "approve", "-t", "writer", "--human-note", project.write("../note.txt", "I agree.\n")


def _finish_approval(project, command):
    if project.json("status")["tasks"][0]["needs"]:
        project.dwp(*command)
    project.dwp("run", "-t", "writer", "--", "false")
    assert (len(project.statements("APPROVED:")), project.read("stray")) == (1, "x\n")


def _finish_retry(project, command):
    project.dwp(*command)
    project.dwp("run", "-t", "writer", "--", "sh", "-c", "grep -q 'Stay inside'")
    assert (landed_tasks(project), project.git("ls-files", "stray")) == (["T-writer"], "")


def _require_checkpoint(project):
    held = project.git("show", f"refs/dwp/plans/{project.store.name}:journal.ndjson").splitlines()
    uncovered = project.events()[len(held) :]
    assert {event["type"] for event in uncovered} <= {"journal_repair"}


def _always(*arguments):
    return lambda _: arguments


def _with_plan_file(project):
    initialised(project)
    project.write("../plan.toml", PLAN)


JOBS = {
    "run": Job(planned, _run, _finish_run),
    "run-busy": Job(_with_a_busy_queue, _run_busy_queue, _finish_busy_queue),
    "approve": Job(_with_stray_work, _approval, _finish_approval),
    "retry": Job(
        _with_stray_work, _always("retry", "-t", "writer", "-m", "Stay inside"), _finish_retry
    ),
    "init": Job(_with_own_files, _always("init", "--enable", "local"), _finish_init),
    "create": Job(_with_plan_file, _always("create", "../plan.toml"), _finish_creation),
    "adopt": Job(
        _with_foreign_folder, _always("adopt", "../PLAN_001_csv_export"), _finish_creation
    ),
    "amend": Job(planned, _amendment, _finish_amendment),
    "start": Job(planned, _always("start", "-t", "writer"), _finish_start),
    "launch": Job(planned, _always(*LAUNCH, WRITE), _finish_launch),
    "collect": Job(launched, _always(*COLLECT), _finish_collection),
    "cancel": Job(planned, _cancellation, _finish_cancellation),
    "integrate": Job(collected, _always(*INTEGRATE), _finish_integration),
    "gate": Job(integrated, _always("gate", "-t", "writer"), _finish_gate),
    "complete": Job(gated, _always("complete", "-t", "writer"), _finish_completion),
    "append": Job(planned, _always(*NOTE), _finish_append),
    "repair": Job(_with_raw_write, _always("repair"), _finish_repair, damaged=True),
    "repair-store": Job(_with_cut_store, _always("repair"), _finish_repair, damaged=True),
    "sync-push": Job(_with_work_to_push, _always("sync"), _finish_sync),
    "sync-new": Job(_with_plan_to_fetch, _always("sync"), _finish_sync),
    "sync-extend": Job(_with_events_to_fetch, _always("sync"), _finish_sync),
}
