import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from dwp_git.agents import liveness, runs, transcripts
from dwp_git.agents.outcome import Outcome
from dwp_git.model.secrets import MASK
from dwp_git.process.interpreter import python_command
from support.processes import FINDABLE, Escapees, is_alive, wait_until
from support.project import CHECKOUT
from support.runs import choose, ended


def supervisor_of(run_dir):
    return psutil.Process(int(Path(run_dir, "supervisor.pid").read_text()))


def test_the_agent_gets_the_prompt_then_the_end_of_input(agents):
    prompt = "Écris 日本語.\n" * 8000
    run_dir = agents.start('cat > got; cmp got "$DWP_PROMPT_FILE" && echo same', prompt=prompt)
    assert ended(run_dir) == Outcome(exit_code=0, text="same")
    assert agents.project.read("got") == prompt


def test_an_agent_that_spoils_its_prompt_file_spoils_only_a_copy(agents):
    agents.finish('echo spoilt > "$DWP_PROMPT_FILE"', prompt="kept")
    assert agents.project.read("../prompts/d1.md") == "kept"


def test_the_agent_inherits_logins_but_no_repository_or_calling_agent(agents, monkeypatch):
    dropped = ["GIT_INDEX_FILE", "CLAUDECODE", "CLAUDE_CODE_MESSAGING_TOKEN", "CODEX_THREAD_ID"]
    dropped += ["CLAUDE_EFFORT", "CLAUDE_CODE_EXECPATH", "CODEX_TOOL_CALL_ID"]
    for name in [*dropped, "CLAUDE_CODE_USE_BEDROCK"]:
        monkeypatch.setenv(name, "1")
    seen = dict(line.split("=", 1) for line in agents.finish("env").text.splitlines())
    assert seen.keys().isdisjoint(dropped)
    assert seen["CLAUDE_CODE_USE_BEDROCK"] == "1"
    assert seen["PWD"] == str(agents.project.root)
    assert (seen["DWP_TASK"], seen["DWP_DELEGATION_ID"]) == ("T-writer", "d1")


def test_a_failure_comes_with_the_agents_words(agents):
    outcome = agents.finish("echo trying; echo it broke >&2; exit 3")
    assert outcome == Outcome(3, "trying", "the agent exited with code 3: it broke")
    assert sorted(agents.transcript.splitlines()) == ["it broke", "trying"]


def test_no_file_of_the_run_holds_a_secret(agents, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "from-the-environment-1")
    dotenv = agents.project.write(".env", "DB_PASSWORD=from-a-file-2\n")
    script = "cat .env; printf from-the-; echo noise >&2; sleep 0.1; echo environment-1; exit 1"
    agent = choose(agents.project, "sh", "-c", script, "from-the-environment-1")
    run_dir = agents.start(agent, private_files=[str(dotenv)])
    assert ended(run_dir).text == f"DB_PASSWORD={MASK}\n{MASK}"
    assert not [file for file in Path(run_dir).iterdir() if b"from-" in file.read_bytes()]


def test_the_supervisor_imports_nothing_from_the_users_folders(agents, tmp_path, monkeypatch):
    for folder in tmp_path, agents.project.root:
        for name in "json", "select", "dwp_git", "sitecustomize":
            (folder / f"{name}.py").write_text("import os; os._exit(9)")
    monkeypatch.setenv("PYTHONPATH", f".:{tmp_path}")
    assert agents.finish("echo fine").error is None


def test_the_supervisor_imports_no_heavy_module():
    python, *arguments = python_command("dwp_git.agents.supervisor", "nowhere")
    traced = [python, "-X", "importtime", *arguments]
    said = subprocess.run(traced, input="", capture_output=True, text=True).stderr
    imported = {line.rpartition("| ")[2].strip() for line in said.splitlines()}
    assert "dwp_git.process.keeper" in imported
    assert imported.isdisjoint({"psutil", "click"})


def test_a_run_is_seen_from_its_start_to_its_end(agents):
    run_dir = agents.start("echo first; echo second; until [ -e go ]; do sleep 0.02; done")
    other = agents.start("sleep 100")
    assert liveness.is_running(run_dir)
    wait_until(lambda: transcripts.last_line(run_dir) == "second")
    assert liveness.wait_for_any([other, run_dir], 0.05) == []
    agents.project.write("go", "")
    assert liveness.wait_for_any([other, run_dir], None) == [run_dir]


def test_waiting_works_where_the_system_has_no_pidfd(agents, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    assert agents.finish("sleep 0.1").error is None


def test_a_run_that_never_started(tmp_path):
    run_dir = str(tmp_path / "none")
    runs.stop(run_dir)
    assert liveness.wait_for_any([run_dir], None) == [run_dir]
    assert runs.outcome(run_dir).error == "the agent was never started"
    assert transcripts.last_line(run_dir) == ""


def test_no_agent_starts_if_its_folder_is_gone(agents, tmp_path):
    outcome = agents.finish(f"touch {tmp_path}/ran", cwd=tmp_path / "gone")
    assert "could not be started" in outcome.error
    assert not (tmp_path / "ran").exists()


def test_what_a_finished_agent_left_is_ended_before_the_run_is_over(agents, escapees, bystander):
    assert agents.finish(escapees.script).error is None
    assert escapees.living() == []
    assert bystander.poll() is None


def test_a_time_out_fails_even_if_the_agent_then_exits_0(agents):
    outcome = agents.finish("trap 'exit 0' TERM; sleep 100 & wait", timeout=0.3)
    assert (outcome.error, outcome.fatal) == ("timed out after 0.3 s", False)


def test_an_agent_that_has_given_its_final_result_is_not_waited_for(agents, monkeypatch):
    monkeypatch.setattr(runs, "EXIT_SECONDS", 0.1)
    agents.project.git("config", "dwp.agent.command.format", "json")
    script = """echo '{"text": "Done.", "final": true}'; sleep 300"""
    assert agents.finish(script, timeout=400) == Outcome(0, "Done.")


def test_an_agent_that_goes_on_after_a_result_is_waited_for_again(agents, monkeypatch):
    monkeypatch.setattr(runs, "EXIT_SECONDS", 0.1)
    agents.project.git("config", "dwp.agent.command.format", "claude")
    result = '{"type": "result", "is_error": false, "result": "%s"}\\n'
    script = (
        f"""printf '{result}{{"type": "assistant"}}\\n' Early; sleep 0.4; printf '{result}' Late"""
    )
    assert agents.finish(script).text == "Late"


def test_stop_ends_every_descendant_and_nothing_else(agents, escapees, bystander):
    run_dir = agents.start(f"{escapees.script}; sleep 100")
    other = agents.start("sleep 100")
    escapees.pids()
    runs.stop(run_dir)
    assert escapees.living() == []
    assert runs.outcome(run_dir).error == "stopped before it had finished"
    assert liveness.is_running(other)
    assert bystander.poll() is None


def test_stop_outruns_a_process_that_keeps_forking(agents):
    hop = "import os, signal, time\nsignal.signal(15, signal.SIG_IGN)\nend = time.time() + 60\n"
    hop += "while time.time() < end and not os.fork():\n os.write(1, b'.\\n'); time.sleep(0.001)"
    fifo = agents.project.root / "held"
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as held:
        run_dir = agents.start(f'"{sys.executable}" -c "{hop}" 3>held; sleep 100')
        wait_until(lambda: transcripts.last_line(run_dir) == ".")
        runs.stop(run_dir)
        assert held.read() == b""


def test_stop_finds_the_descendants_of_a_dead_supervisor(agents, tmp_path, bystander):
    escapees = Escapees(tmp_path / "escapees", FINDABLE)
    run_dir = agents.start(f"{escapees.script}; sleep 100")
    escapees.pids()
    supervisor_of(run_dir).kill()
    assert "supervisor died" in ended(run_dir).error
    runs.stop(run_dir)
    assert escapees.living() == []
    assert bystander.poll() is None


def test_process_ids_that_now_belong_to_others_fool_nothing(agents, bystander):
    run_dir = agents.start("true")
    ended(run_dir)
    Path(run_dir, "ending.json").unlink()
    Path(run_dir, "supervisor.pid").write_text(f"{bystander.pid}\n")
    note = Path(run_dir, "processes.json")
    recorded = json.loads(note.read_text())
    an_hour_ago = recorded["started"] - 3600
    note.write_text(json.dumps(recorded | {"pid": bystander.pid, "started": an_hour_ago}))
    assert not liveness.is_running(run_dir)
    runs.stop(run_dir)
    assert bystander.poll() is None


LAUNCHER = """
import sys, time
from support.project import Project
from support.runs import Runs
print(Runs(Project(sys.argv[1])).start("until [ -e go ]; do sleep 0.02; done"), flush=True)
time.sleep(100)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_the_launchers_terminal_and_pipes_do_not_reach_the_run(repo, number):
    with subprocess.Popen(
        [sys.executable, "-c", LAUNCHER, repo.root],
        env={**os.environ, "PYTHONPATH": str(CHECKOUT / "tests")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as launcher:
        run_dir = launcher.stdout.readline().strip()
        os.killpg(launcher.pid, number)
        launcher.communicate()
    still_there = is_alive(supervisor_of(run_dir).pid)
    repo.write("go", "")
    assert still_there
    assert ended(run_dir).error is None


def test_a_copy_of_the_run_folder_stops_nothing_but_a_moved_one_does(agents, tmp_path):
    run_dir = agents.start("echo $$; exec sleep 100")
    agent = int(wait_until(lambda: transcripts.last_line(run_dir)))
    runs.stop(str(shutil.copytree(run_dir, tmp_path / "copy")))
    assert is_alive(agent)
    moved = str(Path(run_dir).rename(tmp_path / "moved"))
    runs.stop(moved)
    assert not is_alive(agent)
    assert runs.outcome(moved).error == "stopped before it had finished"
