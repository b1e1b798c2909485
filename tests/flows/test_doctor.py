"""Each fault is found, and the command that comes with it mends it."""

import os
import shutil
import signal

from dwp_git.agents import liveness
from support.host import calls, enabling, install_program, limit_path, save_config


def findings(project, area, *, expect):
    """Those of the area that are not ok."""
    found = project.json("doctor", expect=expect)["findings"]
    return [each for each in found if each["area"] == area and each["level"] != "ok"]


def mend(project, area, said, *, expect):
    [finding] = findings(project, area, expect=expect)
    assert said in finding["text"]
    project.run("sh", "-c", finding["fix"][finding["fix"].index("git ") :], expect=None)
    assert findings(project, area, expect=0) == []


def run_folder(project, delegation):
    return project.root / ".git/dwp/runs" / project.store.name / delegation


def test_a_sound_repository_is_healthy_and_stays_untouched(planned):
    install_program("my-agent", "")
    planned.git("config", "dwp.agent", "my-agent --go")
    planned.finish("writer", "echo done > src/writer.txt")

    def files():
        return {path: path.read_bytes() for path in planned.root.rglob("*") if path.is_file()}

    before = files()
    report = planned.json("doctor")
    assert ({each["level"] for each in report["findings"]}, report["healthy"]) == ({"ok"}, True)
    assert len({each["area"] for each in report["findings"]}) == 9
    assert (files(), calls()) == (before, [])


def test_before_init(repo):
    shown = repo.dwp("doctor", expect=1).stdout
    assert "fix: git dwp init" in shown
    assert max(map(len, shown.splitlines())) <= 80
    mend(repo, "hooks", "not installed", expect=1)
    mend(repo, "config", "no ignore rules", expect=0)
    mend(repo, "addons", "no transport", expect=0)


def test_git_s_own_obstacles(project, home):
    (home / ".gitconfig").unlink()
    mend(project, "git", "who you are", expect=1)
    (project.root / ".git/index.lock").touch()
    [finding] = findings(project, "git", expect=1)
    assert "index.lock" in finding["fix"]


def test_a_malformed_config_is_a_finding_and_no_warning(project, home):
    save_config(home, {"host": {"fly": True}})
    done = project.dwp("doctor", expect=1)
    assert (done.stdout.count("host.fly"), done.stderr) == (1, "")
    assert "vi} ~/.dwp/config.json" in done.stdout


def test_the_config_to_edit_is_named_from_the_current_folder(project):
    project.write(".dwp/config.json", "{")
    shown = project.dwp("doctor", expect=1, cwd="src").stdout
    assert "vi} ../.dwp/config.json" in shown


def test_a_setting_that_is_no_number(project):
    project.git("config", "dwp.maxIdleWorktrees", "few")
    mend(project, "config", "dwp.maxIdleWorktrees", expect=1)


def test_an_addon_that_is_not_installed(project):
    limit_path("git", "git-dwp", "sh")
    save_config(project.root, enabling("local", "herdr"))
    mend(project, "addons", "herdr-peers is not on PATH", expect=1)


def test_agents_that_cannot_start(project):
    project.git("config", "dwp.agent", "./gone.sh")
    project.git("config", "dwp.agent.other.command", "no-such-program --go")
    default, other = findings(project, "agents", expect=1)
    assert (default["level"], other["level"]) == ("problem", "warning")
    assert "./gone.sh" in default["text"]
    assert "no-such-program" in other["text"]


def test_a_raw_write(planned):
    with open(planned.folder / "journal.ndjson", "a") as journal:
        journal.write("{}\n")
    mend(planned, "store", "raw write", expect=6)


def test_a_damaged_store(planned):
    journal = planned.store / "journal.ndjson"
    journal.write_bytes(journal.read_bytes().replace(b"human", b"agent"))
    [finding] = findings(planned, "store", expect=6)
    assert "damaged" in finding["text"]


def test_a_store_that_was_rolled_back_behind_its_checkpoint(planned, tmp_path):
    store = planned.store
    shutil.copytree(store, tmp_path / "backup")
    planned.finish("writer", "echo done > src/writer.txt")
    shutil.rmtree(planned.folder)
    shutil.rmtree(store)
    shutil.copytree(tmp_path / "backup", store)
    mend(planned, "store", "does not extend the checkpoint", expect=6)


def test_a_store_that_was_deleted(planned):
    shutil.rmtree(planned.store)
    mend(planned, "store", "is missing", expect=6)


def test_a_worktree_that_was_deleted(planned):
    planned.delegate("writer", "echo done > src/writer.txt")
    shutil.rmtree(f"{planned.root}.dwp")
    mend(planned, "pool", "is gone", expect=0)


def test_no_place_for_worktrees(project):
    project.git("config", "dwp.worktreeRoot", "README.md/pool")
    [finding] = findings(project, "pool", expect=1)
    assert "dwp.worktreeRoot" in finding["fix"]


def test_a_delegate_that_waits_to_be_collected(planned):
    folder = run_folder(planned, planned.launch("writer", "echo done > src/writer.txt"))
    liveness.wait_for_any([str(folder)], None)
    mend(planned, "delegates", "waits to be collected", expect=0)


def test_a_dead_supervisor(planned):
    folder = run_folder(planned, planned.launch("writer", "sleep 60"))
    assert findings(planned, "delegates", expect=0) == []
    os.kill(int((folder / "supervisor.pid").read_text()), signal.SIGKILL)
    liveness.wait_for_any([str(folder)], None)
    mend(planned, "delegates", "supervisor died", expect=1)
