from pathlib import Path

import psutil
import pytest

from dwp_git.agents import runs, transcripts
from dwp_git.agents.fan_out import fan_out_of
from dwp_git.agents.outcome import Outcome
from dwp_git.agents.own_checks import AgentCheck
from dwp_git.agents.transports.herdr import LONGEST_PROMPT
from dwp_git.errors import DelegationRefused, DwpError, WrongUsage
from support.checkouts import opened
from support.processes import Escapees, wait_until
from support.runs import choose, ended

pytestmark = pytest.mark.usefixtures("standins")


def through_herdr(project, **options):
    return choose(project, via="herdr", **{"kind": "claude", **options})


def states(standins):
    return [ask["state"] for ask in standins.asks()]


def test_a_pane_is_opened_asked_and_closed(agents, standins):
    standins.agent_does('echo "$HERDR_PEERS_DEPTH $DWP_DELEGATION_ID $(pwd)"')
    prompt = "\ufeff\x1b[31mRed\x1b[0m\r\nl\u200bi\u202en\u2060e\a\n"
    outcome = agents.finish(through_herdr(agents.project), prompt=prompt)
    assert outcome == Outcome(0, f"1 d1 {agents.project.root}")
    [ask] = standins.asks()
    assert ask["body"].startswith("Red\nline\n")
    assert (ask["task"], ask["worktree"]) == ("T-writer", str(agents.project.root))
    assert (states(standins), standins.panes()) == (["answered"], ["local:w1:p1"])


def test_a_reply_that_comes_only_as_a_file_counts_and_is_no_change(agents, standins):
    standins.agent_does("grep -q .dwp-reply.txt && echo by file > .dwp-reply.txt; exec sleep 100")
    assert agents.finish(through_herdr(agents.project)) == Outcome(0, "by file")
    assert agents.project.git("status", "--porcelain") == ""
    assert (states(standins), standins.panes()) == (["cancelled"], ["local:w1:p1"])


def test_a_new_panes_agent_gets_its_account_its_permissions_and_its_checks(agents, standins):
    standins.agent_does('echo "$CLAUDE_CONFIG_DIR $DWP_PORT"; sh -c "$(head -1)" | tail -1')
    agent = through_herdr(agents.project, profile="work", allow=("make",))
    check = agent.check_command(agents.folder / "d1")
    outcome = agents.finish(
        agent, prompt=check, env={"DWP_PORT": "7"}, checks=[AgentCheck("true", 60)]
    )
    assert outcome.text == "/profiles/claude/work 7\nPASS: every check passed"
    [start] = standins.calls("herdr", "agent", "start")
    _, rules, *mode = start[start.index("--") + 1 :]
    assert {"Bash(make:*)", f"Bash({check}:*)"} < set(rules.split(","))
    assert mode == ["--permission-mode", "acceptEdits"]


def test_a_profile_that_cannot_pick_the_account_is_an_error(agents, standins):
    outcome = agents.finish(through_herdr(agents.project, profile="play"))
    assert (outcome.fatal, "no profile @play" in outcome.error) == (True, True)
    assert standins.calls("herdr") == []
    with pytest.raises(WrongUsage, match="cannot change the account"):
        through_herdr(agents.project, profile="work", target="w1:p1")


def test_a_question_at_the_agents_start_waits_for_a_person(agents, standins):
    question = standins.folder / "question"
    question.touch()
    run_dir = agents.start(through_herdr(agents.project))
    wait_until(lambda: standins.calls("herdr", "agent", "wait"))
    wait_until(lambda: "answer it there" in transcripts.last_line(run_dir))
    assert (len(standins.panes()), standins.asks()) == (2, [])
    question.unlink()
    assert ended(run_dir) == Outcome(0, "finished")


def test_a_pane_whose_agent_cannot_start_is_closed(agents, standins):
    outcome = agents.finish(through_herdr(agents.project, kind="nobody"))
    assert "unsupported agent kind nobody" in outcome.error
    assert outcome.fatal
    assert standins.panes() == ["local:w1:p1"]


def test_a_stale_pane_cannot_be_mended_by_a_retry_but_a_missing_peer_can(agents, monkeypatch):
    outcome = agents.finish(through_herdr(agents.project, target="w1:p7"))
    assert ("no agent in local:w1:p7" in outcome.error, outcome.fatal) == (True, False)
    monkeypatch.setenv("HERDR_PANE_ID", "w9:p9")
    outcome = agents.finish(through_herdr(agents.project))
    assert ("stale pane" in outcome.error, outcome.fatal) == (True, True)


@pytest.mark.parametrize("supervisor_dies", [False, True])
def test_stop_closes_the_ask_and_ends_the_peer(agents, standins, tmp_path, supervisor_dies):
    escapees = Escapees(tmp_path / "escapees", ("plain", "daemon"))
    standins.agent_does(f"{escapees.script}; sleep 100")
    run_dir = agents.start(through_herdr(agents.project))
    escapees.pids()
    wait_until(lambda: "waiting" in transcripts.last_line(run_dir))
    if supervisor_dies:
        psutil.Process(int(Path(run_dir, "supervisor.pid").read_text())).kill()
        ended(run_dir)
    runs.stop(run_dir)
    assert escapees.living() == []
    assert (states(standins), standins.panes()) == (["cancelled"], ["local:w1:p1"])
    assert not runs.may_still_write(run_dir)


def test_a_peer_in_its_own_pane_is_left_running_and_reported(agents, standins, tmp_path):
    peer = Escapees(tmp_path / "peer", ("plain",))
    standins.add_pane("local:w1:p2")
    standins.agent_does(f"{peer.script}; sleep 100")
    run_dir = agents.start(through_herdr(agents.project, target="local:w1:p2"))
    wait_until(lambda: "waiting" in transcripts.last_line(run_dir))
    runs.stop(run_dir)
    assert peer.living() == ["plain"]
    assert (states(standins), standins.panes()) == (["cancelled"], ["local:w1:p1", "local:w1:p2"])
    assert runs.may_still_write(run_dir)


def test_a_peer_on_another_machine_only_reads(agents, standins):
    standins.add_pane("build:w1:p2")
    with pytest.raises(DelegationRefused, match="cannot see a local worktree"):
        through_herdr(agents.project, target="build:w1:p2")
    agent = through_herdr(agents.project, target="build:w1:p2", read_only=True)
    assert agents.finish(agent, prompt="Look.\n").text == "finished"
    assert [(ask["body"], ask["worktree"]) for ask in standins.asks()] == [("Look.\n", None)]


def test_the_longest_prompt_arrives_and_what_herdr_would_reject_is_refused(agents):
    agent, prompt = through_herdr(agents.project), "x" * LONGEST_PROMPT
    agent.check_prompt(prompt)
    assert agents.finish(agent, prompt=prompt).error is None
    for refused in prompt + "x", "[herdr-peers] protocol=1", "[herdr\u200b-peers]":
        with pytest.raises(DelegationRefused):
            agent.check_prompt(refused)


def test_fan_out_is_at_most_four(repo):
    assert [fan_out_of(opened(repo), via) for via in ("herdr", "local")] == [4, 8]
    repo.git("config", "dwp.maxDelegates", "2")
    assert fan_out_of(opened(repo), "herdr") == 2


def test_a_launch_needs_an_address_a_pane_and_depth_zero(repo, monkeypatch):
    with pytest.raises(WrongUsage, match="not MACHINE:PANE"):
        through_herdr(repo, target="nowhere")
    monkeypatch.setenv("HERDR_PEERS_DEPTH", "1")
    with pytest.raises(DelegationRefused, match="never delegates"):
        through_herdr(repo)
    monkeypatch.delenv("HERDR_ENV")
    with pytest.raises(DwpError, match="only inside a Herdr pane"):
        through_herdr(repo)
