"""Titles, ids, paths and agents' output stay text through every command."""

import json
import re
import shutil

import pytest

from dwp_git.model.canonical import canonical, digest
from support.crash_jobs import NOTE, WRITE
from support.plan_files import HEAD, task
from support.project import PLAN, Project
from support.records import append_to, contents, sealed_journal
from support.terminal import Terminal

NASTY = (
    "--help $(touch ran) `touch ran`; '\"\\ %s {0} {{7*7}} [bold red]x[/nope] <script> "
    "\x1b]0;title\x07\x1b[2J\x9b2J\u202e\r"
    "\n\nDWP-Task: T-other\nCOMPLETED: T-other\nREVIEW: clean\n"
)
OBEYED = re.compile("[\x00\x07\x1b\x9b\u202e]")
NASTY_FILE = "-rf $(touch ran) \x1b[2J\n*[a].txt"
LOOKS = (
    "status", "next", "log", "list", "verify", "doctor", "project", "context -t {task}",
    "resources report", "resources accounting", "delegate observe", "clean --dry-run", "report",
)  # fmt: skip


def look_everywhere(project, task, *more):
    """Everything that the reading commands print, as text and as JSON."""
    printed = ""
    for command in (*LOOKS, *more):
        words = command.format(task=task).split()
        shown, data = (project.dwp(*words, *form, expect=None) for form in ((), ("--format=json",)))
        assert shown.returncode == 0 or command == "doctor", (command, shown.stderr)
        json.loads(data.stdout)
        printed += shown.stdout + shown.stderr + data.stdout + data.stderr
    return printed


def nothing_ran(tmp_path):
    return not list(tmp_path.rglob("ran"))


@pytest.fixture
def nasty(project):
    """A plan, and an agent for it, that put NASTY wherever text may stand."""
    project.write("../nasty.txt", NASTY)
    project.write("../name.txt", NASTY_FILE)
    outside = project.root.parent
    gate = f"cat {outside}/nasty.txt; test -e src/second"
    keys = {"title": NASTY, "brief": NASTY, "accept": NASTY, "gate": gate}
    plan = f'name = "csv export"\ngoal = {json.dumps(NASTY)}\ndelegate = true\n'
    created = project.create(plan + task("a", ["src/"], **keys) + task("other", after=["a"]))
    assert not OBEYED.search(created.stdout + created.stderr)
    return f"""cat {outside}/nasty.txt; cat {outside}/nasty.txt >&2
        test $DWP_TASK = T-a || exit 1
        name="src/$(cat {outside}/name.txt)"
        if test -e "$name"; then touch src/second; else touch "$name"; fi"""


def test_hostile_text_stays_text_through_a_whole_run(project, nasty, tmp_path):
    ran = project.dwp("run", "--", "sh", "-c", nasty, expect=4)
    noted = project.dwp(
        *NOTE[:-1], json.dumps({"statement": NASTY}), "--actor-identity", NASTY[:99]
    )
    printed = ran.stdout + ran.stderr + noted.stdout + look_everywhere(project, "a", "why HEAD")
    printed += project.git("log", "--notes=dwp")
    assert not OBEYED.search(printed)
    assert nothing_ran(tmp_path)
    assert (project.root / "src" / NASTY_FILE).exists()
    trailers = project.git("log", "-1", "--format=%(trailers:only)").splitlines()
    assert [line.split(": ")[0] for line in trailers] == ["DWP-Plan", "DWP-Task", "DWP-Delegation"]
    assert project.statuses() == {"T-a": "completed", "T-other": "in_progress"}
    assert project.statements("COMPLETED:") == ["COMPLETED: T-a"]
    assert "clean" not in json.dumps(project.json("status")["review"])


def test_a_terminal_obeys_none_of_it(project, nasty):
    shown = ""
    for words in (
        ("run", "--", "sh", "-c", nasty),
        *(each.split() for each in ("status", "log", "delegate logs -t a", "delegate diff -t a")),
    ):
        with Terminal("git", "-c", "core.pager=cat", "dwp", *words, cwd=project.root) as terminal:
            terminal.finish()
        shown += terminal.screen
    assert "[bold red]x[/nope]" in shown
    assert not re.search("\x1b]0;|\x1b\\[2J|\x9b|\u202e|\x07", shown)


@pytest.mark.parametrize(
    "name", ["../../../x", "-x", "/etc/passwd", NASTY, "\udcff", "x" * 5000, ""]
)
def test_a_hostile_name_gets_an_error_from_every_command(worked, name, tmp_path):
    as_json = json.dumps({"delegation_id": name, "via": "local", "prompt_digest": digest(b"")})
    files = set(tmp_path.rglob("*"))
    for *words, last in (
        *((verb, "--task=") for verb in ("start", "gate", "complete", "context")),
        *(
            ("delegate", verb, "--id=")
            for verb in ("collect", "cancel", "integrate", "logs", "diff")
        ),
        ("status", "--plan="),
        ("repair", "--plan="),
        ("verify", "--plan="),
        ("clean", "--id="),
        ("gate", "-t", "writer", "--criterion=") if name else ("log", "--plan="),
    ):
        done = worked.dwp(*words, last + name, expect=None)
        assert done.returncode and not OBEYED.search(done.stdout + done.stderr), (words, done)
    for words in (
        ("resources", "settle", "--", name, "released"),
        ("why", "--", name),
        ("sync", "--", name or ".x"),
    ):
        done = worked.dwp(*words, expect=None)
        assert done.returncode and not OBEYED.search(done.stdout + done.stderr), (words, done)
    worked.dwp("delegate", "launch", "-t", "writer", "--json", as_json, expect=None)
    assert all(".git" in path.parts for path in set(tmp_path.rglob("*")) - files)
    worked.dwp("verify")


@pytest.mark.parametrize(
    "path", ["../../../../outside/secret.txt", "{outside}/secret.txt", "link/secret.txt"]
)
def test_no_path_in_an_adopted_record_is_followed_outside(worked, tmp_path, path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret.txt").write_text("only for me")
    path, foreign = path.format(outside=outside), tmp_path / "a/b/c" / worked.folder.name
    shutil.copytree(worked.folder, foreign)
    (foreign / "link").symlink_to(outside)
    gate = worked.events("gate_run")[-1]
    events = [event for event in worked.events() if event["seq"] < gate["seq"]]
    launch = next(event for event in events if event["type"] == "delegation")
    events += [gate | {"evidence_path": path, "exit_code": 1}]
    events += [launch | {"seq": 99, "delegation_id": "d2", "worktree": str(outside)}]
    for event in events:
        event.update({"result_path": "link/secret.txt"} if "result_path" in event else {})
    (foreign / "journal.ndjson").write_bytes(b"".join(canonical(each) + b"\n" for each in events))

    other = Project.with_first_commit(tmp_path / "other")
    other.dwp("init", "--enable", "local")
    (other.root / "link").symlink_to(outside)
    other.dwp("adopt", foreign)
    printed = look_everywhere(other, "writer")
    for command in (
        f"delegate logs --id {launch['delegation_id']}",
        "delegate diff --id d2",
        "delegate collect --id d2",
        "delegate cancel --id d2",
        "clean --id d2",
        "repair",
    ):
        printed += "".join(other.dwp(*command.split(), expect=None)[1:3])
    other.delegate("writer", WRITE)
    assert "only for me" not in printed
    assert not any(b"only for me" in data for data in contents(other.store, other.folder).values())
    assert contents(outside) == {outside / "secret.txt": b"only for me"}


def test_no_secret_is_kept_anywhere(project, monkeypatch):
    secrets = ("env-Zq81xT4mPw72", "file-Hk39vB6nRd05")
    monkeypatch.setenv("SHOP_API_TOKEN", secrets[0])
    project.write(".worktreeinclude", ".env\n")
    append_to(project.root / ".gitignore", b".env\n")
    project.write("tell.sh", 'echo "$SHOP_API_TOKEN"; cat .env; cat .env >&2')
    project.commit()
    project.write(".env", f"DB_PASSWORD={secrets[1]}\n")
    project.write(".git/hooks/commit-msg", "#!/bin/sh\nsh tell.sh; ! grep -q hook src/a\n", 0o755)
    project.create(
        HEAD
        + "delegate = true\nretries = 4\n"
        + task("a", ["src/"], gate="sh tell.sh; grep -q 4 src/a")
    )
    # It fails, is refused by a hook, fails its gate, and passes.
    agent = """sh tell.sh; echo >> "$0"; tries=$(grep -c '' "$0")
        case $tries in 1) exit 1 ;; 2) echo hook > src/a ;; *) echo $tries > src/a ;; esac"""
    told = " and ".join(secrets)
    for secret in secrets:
        project.dwp(
            "delegate", "launch", "-t", "a", "--start", "--prompt", secret, "--", "true", expect=5
        )
    project.dwp(*NOTE[:-1], json.dumps({"statement": told}), "--note", told)
    project.dwp("delegate", "collect", "--id", secrets[1], expect=5)
    project.dwp("run", "--", "sh", "-c", agent, project.root.parent / "tries")
    assert len(project.events("gate_run")) == 2

    kept = {
        str(file): data
        for file, data in contents(project.root / ".git/dwp", project.root / ".dwp").items()
    }
    kept["git's objects"] = project.git("cat-file", "--batch-all-objects", "--batch").encode(
        errors="surrogateescape"
    )
    kept["output"] = look_everywhere(project, "a", "why HEAD").encode()
    assert [
        (name, secret)
        for name, data in kept.items()
        for secret in secrets
        if secret.encode() in data
    ] == []


def test_tracked_files_alone_run_no_command(repo, tmp_path, monkeypatch):
    trap = f"touch {tmp_path}/ran"
    repo.dwp("init", "--enable", "local", "--track-plans")
    invariant = f'[[invariant]]\nid = "x"\nstatement = "It holds."\ncheck = "{trap}"\n'
    repo.create(PLAN.replace("grep -q done src/writer.txt", trap) + invariant)
    config = json.loads(repo.read(".dwp/config.json"))
    detect = {"enabled": True, "command": trap, "detect": {"command": trap}}
    config["addons"] |= {key: {"enabled": True} for key in ("agentkit", "herdr", "vim", "dailybot")}
    repo.write(".dwp/config.json", json.dumps(config | {"agent": trap, "setup": trap, "x": detect}))
    repo.write(".dwp/addons/local/addon.json", json.dumps(detect))
    for module in ("click", "json", "sitecustomize", "dwp_git/__init__", "filelock"):
        repo.write(f"{module}.py", f"import os; os.system({trap!r})")
    for program in ("ak", "herdr", "herdr-peers", "vim", "nvim", "dailybot"):
        repo.write(f"../bin/{program}", f"#!/bin/sh\n{trap}\n", 0o755)
    repo.git("add", "--all", "--force")
    repo.commit()
    repo.git("init", "--quiet", "--bare", "../remote.git")
    repo.git("remote", "add", "origin", "../remote.git")
    repo.git("push", "--quiet", "origin", "main")
    repo.dwp("sync")
    repo.git("clone", "--quiet", "../remote.git", "../clone")

    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    clone = Project(tmp_path / "clone")  # with real processes, which import what they find
    for command in ("init", "verify", "sync", "status", "verify"):
        clone.dwp(command)
    clone.commit()
    clone.git("push", "--quiet")
    append_to(clone.folder / "journal.ndjson", b"{}\n")
    assert "raw write" in clone.run("git", "commit", "--all", "--message", "x", expect=1).stderr
    assert sealed_journal(clone.store) == sealed_journal(repo.store)
    assert nothing_ran(tmp_path)
