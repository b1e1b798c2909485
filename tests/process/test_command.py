import os
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Thread

import pytest

from dwp_git.errors import DwpError
from dwp_git.model.secrets import MASK, Masker
from dwp_git.process.cancellation import Cancellation, Cancelled
from dwp_git.process.command import run_logged
from dwp_git.process.environment import shell_command
from support.processes import FINDABLE, Escapees, is_alive, wait_until

CALLER = """
import sys
from dwp_git.model.secrets import Masker
from dwp_git.process.command import run_logged
sys.exit(run_logged(sys.argv[1], cwd=".", timeout=200, log_path="gate.log", masker=Masker([])))
"""


@pytest.fixture
def run(tmp_path):
    def run(command, *, timeout=60, name="gate.log", **options):
        log = tmp_path / "logs" / name
        options = {"cwd": str(tmp_path), "masker": Masker(["pa55-w0rd"]), **options}
        code = run_logged(command, timeout=timeout, log_path=str(log), **options)
        return code, log.read_text()

    return run


def test_the_exit_code_and_both_streams_in_order(run):
    assert run("echo one; echo two >&2; printf three; exit 3") == (3, "one\ntwo\nthree")


def test_a_signal_gives_the_code_that_a_shell_would(run):
    assert run("kill -9 $$")[0] == 137


def test_stdin_is_closed_and_a_closed_pipe_ends_its_writer_quietly(run):
    assert run("cat; yes | head -1") == (0, "y\n")


def test_the_environment_is_ours_less_gits_repository_variables(run, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "/elsewhere")
    monkeypatch.setenv("KEPT", "kept")
    (tmp_path / "link").symlink_to(tmp_path / "home")
    said = run('echo "${GIT_DIR-unset} $KEPT $MORE $PWD"', env={"MORE": "more"}, cwd="link")[1]
    assert said == f"unset kept more {tmp_path}/link\n"


def test_a_secret_that_arrives_in_pieces_is_masked(run):
    assert run("printf pa55; sleep 0.1; printf -- -w0rd")[1] == MASK


def test_a_missing_folder_or_a_log_that_cannot_be_written_is_an_error(run, tmp_path):
    with pytest.raises(FileNotFoundError):
        run("true", cwd=str(tmp_path / "gone"))
    (tmp_path / "logs" / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        run("true", name="folder")


def test_what_a_gate_leaves_behind_is_ended(run, escapees, bystander):
    assert run(escapees.script)[0] == 0
    assert escapees.living() == []
    assert bystander.poll() is None


def test_a_time_out_is_124_even_if_the_command_then_exits_0(run):
    code, log = run("trap 'exit 0' TERM; sleep 100 & wait", timeout=0.3)
    assert code == 124
    assert "ended this after 0.3 s" in log


def test_a_gate_whose_keeper_is_killed_is_no_result(run):
    with pytest.raises(DwpError, match="did not run to its end"):
        run("kill -9 $PPID; sleep 100")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_gate_does_not_outlive_its_caller(escapees, number):
    command = [sys.executable, "-c", CALLER, f"{escapees.script}; sleep 100"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as caller:
        escapees.pids()
        os.killpg(caller.pid, number)
    assert number == signal.SIGKILL or escapees.living() == []
    wait_until(lambda: escapees.living() == [])


def test_gates_run_side_by_side_in_threads(run):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: run(f"echo {n}; exit {n}", name=f"{n}.log"), range(8)))
    assert results == [(n, f"{n}\n") for n in range(8)]


def test_a_command_in_another_thread_can_be_interrupted(run, escapees):
    cancellation = Cancellation()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(cancellation.in_force()(run), f"{escapees.script}; sleep 100")
        escapees.pids()
        cancellation.cancel()
        assert isinstance(waiting.exception(), Cancelled)
    assert escapees.living() == []


def test_one_runner_serves_command_after_command(run):
    first = run("echo $PPID")
    assert run("sleep 100", timeout=0.05)[0] == 124
    assert run("echo $PPID") == first


WITHOUT_ADOPTION = """
import os, sys
from dwp_git.process import keeper
keeper._adopt_orphans = lambda: False
kept = keeper.Keeper()
place = {"cwd": ".", "env": os.environ, "stdin_path": os.devnull}
kept.start(sys.argv[1], mark=f"MARK_{os.getpid()}", sinks=[print], **place)
kept.watch(60)
"""


def test_descendants_are_found_where_orphans_cannot_be_adopted(tmp_path, bystander):
    escapees = Escapees(tmp_path / "escapees", FINDABLE)
    subprocess.run([sys.executable, "-c", WITHOUT_ADOPTION, escapees.script], check=True)
    assert escapees.living() == []
    assert bystander.poll() is None


DAEMON = """
import os, subprocess, sys, time
closes = sys.argv[1] == "closes"
print(subprocess.Popen(["/bin/sleep", "120"], env={}, start_new_session=True, close_fds=closes).pid)
searches = len(os.listdir("searches"))
while closes and len(os.listdir("searches")) < searches + 2:
    time.sleep(0.02)
"""
COUNTING_SEARCHES = """
import tempfile
from dwp_git.process import keeper
from dwp_git.process.descendants import Descendants
keeper._SEARCH_SECONDS, find = {seconds}, Descendants.find
Descendants.find = lambda self: tempfile.mkdtemp(dir="searches") and find(self)
"""


@pytest.mark.parametrize(("files", "seconds"), [("keeps", 600), ("closes", 0.05)])
def test_a_daemon_that_shows_no_variables_is_found_without_adoption(tmp_path, files, seconds):
    """It holds the mark's file open, or else it was seen while its parent lived."""
    (tmp_path / "searches").mkdir()
    script = f"{shlex.join([sys.executable, '-c', DAEMON, files])} > daemon.pid"
    program = COUNTING_SEARCHES.format(seconds=seconds) + WITHOUT_ADOPTION
    subprocess.run([sys.executable, "-c", program, script], check=True, cwd=tmp_path)
    assert not is_alive(int((tmp_path / "daemon.pid").read_text()))


def test_the_loaders_variables_reach_a_script_although_macos_drops_them_for_sh():
    given = {"DYLD_LIBRARY_PATH": "/opt/it's here", "OTHER": "x"}
    command = shell_command("printenv DYLD_LIBRARY_PATH OTHER", given)
    done = subprocess.run(command, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert done.stdout == "/opt/it's here\n"


def test_a_second_ctrl_c_may_come_at_any_line_of_a_cancellation():
    cancellation, waits = Cancellation(), []

    def interrupt(*_):
        cancellation.cancel()
        return interrupt

    def cancel():
        sys.settrace(interrupt)
        cancellation.cancel()
        waits.extend(cancellation.requested.wait(60) for _ in range(2))

    thread = Thread(target=cancel, daemon=True)
    thread.start()
    thread.join(30)
    assert waits == [True, True]
