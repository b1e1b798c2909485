"""`git dwp run`: what lands, what is tried again, and what is left."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.agents import ANY_TASK, Latch, plan_of, task
from support.published import published_problems
from support.terminal import Terminal
from support.whole_runs import launches, run, undone


def subjects(project):
    return project.git("log", "--format=%s", "--reverse").splitlines()[2:]


def test_a_plan_goes_to_green_with_one_commit_per_task(project):
    project.create(plan_of(task("a"), task("b"), task("c", 'after = ["a", "b"]')))
    summary = run(project, f'[ "$DWP_TASK" != T-c ] || cat a.txt b.txt && {ANY_TASK}')
    assert sorted(subjects(project)[:2]) == ["Write a", "Write b"]
    assert subjects(project)[2:] == ["Write c"]
    assert [state for name, state in summary["told"] if name == "T-c"] == [
        "launched",
        "collected",
        "checking",
        "checked",
        "integrated",
        "completed",
    ]
    assert summary["review"] == "missing"
    assert summary["quantities"]["money"]["value"] is None
    project.dwp("verify")
    assert run(project, "exit 1")["told"] == []


def test_what_is_unblocked_starts_at_once_and_not_in_waves(project, tmp_path):
    """`slow` ends only once `second`, which needs `first`, has been launched."""
    project.create(plan_of(task("slow"), task("first"), task("second", 'after = ["first"]')))
    latch = Latch(tmp_path)
    script = f"case $DWP_TASK in T-slow) {latch.script};; T-second) touch {latch.open_file};; esac"
    told = run(project, f"{script}; {ANY_TASK}", "-j", "2")["told"]
    assert told.index(("T-first", "completed")) < told.index(("T-slow", "collected"))


def test_no_more_than_j_delegates_are_open(project):
    project.create(plan_of(*map(task, "abcd")))
    run(project, ANY_TASK, "-j", "2")
    steps = [1 if each["state"] == "launched" else -1 for each in project.events("delegation")]
    assert max(sum(steps[:end]) for end in range(len(steps))) <= 2


def test_a_failed_gate_is_rejected_and_tried_again_from_the_earlier_work(project):
    project.create(plan_of(task("a", gate="grep done a.txt || { echo say the word; exit 1; }")))
    script = "if grep -q '^    say the word'; then echo done >> a.txt; else echo draft > a.txt; fi"
    run(project, script)
    assert subjects(project) == ["Write a"]
    assert project.read("a.txt") == "draft\ndone\n"
    assert len(project.statements("REJECTED:")) == len(project.events("adaptation")) == 1
    for event in project.events():
        assert published_problems("journal-event-v7", event) == []
    project.dwp("verify")


@pytest.mark.parametrize("bad", ["echo wrong >> a.txt", "exit 1", "true"])
def test_a_task_that_uses_its_retries_is_left_and_the_others_go_on(project, bad):
    project.create(plan_of(task("a"), task("b"), task("c", 'after = ["a"]'), top="retries = 1"))
    script = f'if [ "$DWP_TASK" = T-a ]; then {bad}; else {ANY_TASK}; fi'
    summary = run(project, script, expect=4)
    assert subjects(project) == ["Write b"]
    assert project.git("status", "--porcelain") == ""
    assert "used its retries" in undone(summary)["T-a"]
    assert undone(summary)["T-c"] == "it waits for T-a"
    assert run(project, ANY_TASK, expect=4)["told"] == []
    assert launches(project).count("T-a") == 2
    project.dwp("start", "-t", "a", "--restart")
    run(project, ANY_TASK)


def test_lines_that_every_task_adds_to_a_shared_file_need_no_second_try(here):
    here.write("NEWS", "# News\n")
    here.commit("News")
    here.create(plan_of(*map(task, "abcde"), top='shared = ["NEWS"]'))
    run(here, f"{ANY_TASK}; echo $DWP_TASK >> NEWS", "-j", "5")
    assert sorted(here.read("NEWS").splitlines()[1:]) == sorted(launches(here))
    assert len(launches(here)) == 5


def test_a_conflict_is_tried_again_on_the_new_base_at_no_cost(here):
    here.write("list.json", "")
    here.commit("A list")
    here.create(plan_of(*map(task, "abc"), top='shared = ["list.json"]\nretries = 0'))
    run(here, 'echo done >> "${DWP_TASK#T-}.txt"; echo $DWP_TASK >> list.json')
    assert sorted(here.read("list.json").split()) == ["T-a", "T-b", "T-c"]
    assert sum(len(here.read(f"{name}.txt").split()) for name in "abc") == len(launches(here))


def test_only_the_named_tasks_are_taken(here):
    here.create(plan_of(task("a"), task("b")))
    run(here, ANY_TASK, "-t", "b")
    assert here.statuses() == {"T-a": "pending", "T-b": "completed"}


def test_a_rejected_try_that_was_cleaned_away_is_tried_again(here):
    here.create(plan_of(task("a")))
    run(here, "[ -e a.txt ] && echo 'Not logged in' >&2 && exit 1; echo wrong > a.txt", expect=4)
    for name in {each["delegation_id"] for each in here.events("delegation")}:
        here.dwp("clean", "--id", name)
    assert here.json("next")["next"].endswith("git dwp run")
    run(here, ANY_TASK)


def test_what_only_the_parent_can_do_is_left_with_its_command(project):
    signed = """[[task]]
        id = "b"
        title = "B"
        touches = ["b.txt"]
        criterion = [{id = "looks", accept = "Nice.", signoff = true}]
    """
    project.create(plan_of(task("a", "parallel = false"), signed, task("c")))
    summary = run(project, ANY_TASK, expect=4)
    assert launches(project) == ["T-c"]
    assert "parallel_safe" in undone(summary)["T-a"]
    assert "sign-off" in undone(summary)["T-b"]
    assert [each["next"] for each in summary["undone"]] == [
        "git dwp start -t T-a",
        "git dwp start -t T-b",
    ]


def scripted(project, script):
    """An agent that reports as `claude` does."""
    project.git("config", "dwp.agent", "mine")
    project.git("config", "dwp.agent.mine.command", script)
    project.git("config", "dwp.agent.mine.format", "claude")


def reporting(**fields):
    return f"echo '{json.dumps({'type': 'result', 'is_error': False, 'result': 'ok', **fields})}'"


def test_an_error_that_no_retry_mends_stops_launches_and_costs_no_retry(project):
    project.create(plan_of(task("a"), task("b"), top="retries = 0"))
    scripted(project, reporting(is_error=True, result="Not logged in · Please run /login"))
    summary = run(project, None, "-j", "1", expect=4)
    assert launches(project) == ["T-a"]
    assert "Not logged in · Please run /login" in undone(summary)["T-a"]
    run(project, ANY_TASK)


SPEND = '[[limit]]\nid = "spend"\nlimit = 20\nunit = "USD"\n'


def test_reported_spend_stops_a_run(project):
    project.create(plan_of(*map(task, "abcd"), SPEND))
    scripted(project, f"{ANY_TASK}; {reporting(total_cost_usd=12.5, usage={'input_tokens': 7})}")
    summary = run(project, None, "-j", "1", expect=4)
    assert subjects(project) == ["Write a", "Write b"]
    assert "exhausted" in undone(summary)["T-c"]
    assert summary["quantities"]["money"]["value"] == 25
    assert summary["quantities"]["provider_tokens"]["value"] == 14
    assert {
        (each["trust"], each["actor"]["kind"]) for each in project.events("resource_sample")
    } == {("observed", "host_adapter")}


def test_a_delegate_that_the_user_cancels_is_told_paid_for_once_and_tried_again(project, tmp_path):
    project.create(plan_of(task("a"), SPEND))
    latch = Latch(tmp_path)
    wait = f"[ -e a.txt ] || {{ touch a.txt; {latch.script}; }}"
    scripted(project, f"{reporting(total_cost_usd=2)}; {wait}; {ANY_TASK}")
    with ThreadPoolExecutor() as threads:
        running = threads.submit(run, project, None)
        latch.await_arrival()
        project.dwp("delegate", "cancel", "-t", "a")
    assert ("T-a", "cancelled") in running.result()["told"]
    assert running.result()["quantities"]["money"]["value"] == 4
    assert project.events("refusal") == []


def test_work_on_shared_paths_alone_completes_no_task(here):
    here.create(plan_of(task("a", gate="true"), top='shared = ["NEWS"]\nretries = 0'))
    assert "nothing in a.txt" in undone(run(here, "echo news > NEWS", expect=4))["T-a"]
    assert here.git("ls-files", "NEWS") == ""


def test_a_limit_that_the_agent_cannot_meter_is_said_to_be_advisory(project):
    project.create(plan_of(task("a"), SPEND))
    said = project.dwp("run", "--", "sh", "-c", ANY_TASK)
    assert "spend is advisory" in said.stderr
    assert "1 of 1 task done" in said.stdout
    assert "Final review: missing" in said.stdout


def test_a_limit_on_dispatches_stops_a_run(project):
    project.create(
        plan_of(*map(task, "abc"), '[[limit]]\nid = "n"\nlimit = 2\nunit = "dispatches"\n')
    )
    run(project, ANY_TASK, expect=4)
    assert len(launches(project)) == len(subjects(project)) == 2


INVARIANT = """[[invariant]]
id = "polite"
statement = "No oaths."
check = "! grep -r damn . --include=*.txt"
"""


def test_work_that_breaks_an_invariant_is_rejected_and_the_run_goes_on(project):
    project.create(plan_of(task("a"), task("b"), INVARIANT))
    run(
        project,
        f'[ -e a.txt ] && again=1; {ANY_TASK}; [ "$DWP_TASK$again" != T-a ] || echo damn >> a.txt',
    )
    assert sorted(subjects(project)) == ["Write a", "Write b"]
    assert project.read("a.txt") == "done\n"
    assert project.statements("INV-polite: fail") == []
    assert [each["task"] for each in project.events("gate_run")].count("T-a") == 1


def test_an_invariant_that_fails_anyway_stops_dispatch_until_it_holds(project):
    project.write("old.txt", "damn\n")
    project.commit("Swear")
    project.create(plan_of(task("a"), task("b", 'after = ["a"]'), INVARIANT))
    assert "fails without any task's work" in undone(run(project, ANY_TASK, expect=4))["T-a"]
    assert (launches(project), subjects(project)) == (["T-a"], ["Swear"])
    project.write("old.txt", "sorry\n")
    project.commit("Apologise")
    run(project, ANY_TASK)
    assert (launches(project), project.events("adaptation")) == (["T-a", "T-b"], [])


def test_an_invariant_without_a_check_waits_for_a_person(project):
    project.create(
        plan_of(task("a"), '[[invariant]]\nid = "taste"\nstatement = "It is tasteful."\n')
    )
    [left] = run(project, ANY_TASK, expect=4)["undone"]
    assert left["commit"] == project.git("rev-parse", "HEAD")
    project.run("sh", "-c", left["next"])
    run(project, ANY_TASK)
    assert launches(project) == ["T-a"]


def test_a_controlled_task_goes_to_green(project):
    control = ('control = "regression"', 'check_artifacts = ["check.sh"]')
    project.create(
        plan_of(task("a", *control, gate="sh check.sh").replace('"a.txt"', '"a.txt", "check.sh"'))
    )
    run(project, f"{ANY_TASK}; echo 'grep -q done a.txt' > check.sh")
    assert [each["verdict"] for each in project.events("control_pair")] == ["discriminating"]


def test_branch_leaves_the_first_branch_alone_and_can_be_resumed(project):
    project.create(plan_of(task("a")))
    main = project.git("rev-parse", "main")
    project.git("branch", "taken")
    project.dwp("run", "--branch", "taken", "--", "true", expect=1)
    run(project, ANY_TASK, "--branch", "night")
    project.git("switch", "main")
    run(project, ANY_TASK, "--branch", "night")
    assert project.git("branch", "--show-current") == "night"
    assert project.git("rev-parse", "main", "night^").split() == [main, main]


def test_run_takes_over_from_the_single_commands(project):
    project.create(plan_of(*map(task, "abc")))
    project.delegate("a", "echo wrong > a.txt")
    project.dwp("delegate", "integrate", "-t", "a")
    project.commit("The user builds on it")
    project.delegate("b", ANY_TASK)
    project.launch("c", ANY_TASK)
    run(project, ANY_TASK)
    assert launches(project) == ["T-a", "T-b", "T-c", "T-a"]
    assert subjects(project)[:2] == ["Write a", "The user builds on it"]
    assert sorted(subjects(project)[2:]) == ["Write a", "Write b", "Write c"]


def test_a_second_run_is_refused(project, tmp_path):
    project.create(plan_of(task("a")))
    latch = Latch(tmp_path)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(run, project, f"{latch.script}; {ANY_TASK}")
        latch.await_arrival()
        second = project.dwp("run", "--", "true", expect=None)
        latch.open()
    assert first.result()["undone"] == []
    assert second.returncode == 1
    assert "another" in second.stderr


def test_a_terminal_gets_a_live_board(project, tmp_path):
    project.create(plan_of(task("a")))
    latch = Latch(tmp_path)
    script = f"printf '[bold]thinking\\033]0;x\\007\\n'; {latch.script}; {ANY_TASK}"
    with Terminal("git", "dwp", "run", "--", "sh", "-c", script, cwd=project.root) as terminal:
        terminal.expect("running")
        terminal.expect("[bold]thinking")
        latch.open()
        assert terminal.finish() == 0
    assert "\033]0;" not in terminal.screen
    assert "1 of 1 task done" in terminal.screen


def test_an_overload_is_waited_out_and_costs_no_retry(here, tmp_path):
    here.create(plan_of(task("a"), top="retries = 0"))
    overloaded = (
        f"mkdir {tmp_path}/met 2>/dev/null && echo 'API Error: 529 Overloaded' >&2 && exit 1"
    )
    assert ("T-a", "waiting") in run(here, f"{overloaded}; {ANY_TASK}", "--wait", "0.2s")["told"]


def test_a_limit_that_ends_after_the_wait_stops_the_run_and_says_when_to_come_back(here):
    here.create(plan_of(task("a"), task("b"), top="retries = 0"))
    here.git("config", "dwp.agent.command.format", "json")
    limit = json.dumps({"error": "5-hour limit", "transient": True, "retry_at": 4_102_488_000})
    summary = run(here, f"echo '{limit}'", "-j", "1", expect=4)
    assert all("come back after 2100-01-01" in each["next"] for each in summary["undone"])
    assert launches(here) == ["T-a"]
    assert "not a duration" in here.rejected("run", "--wait", "soon", "--", "true")


def test_an_agent_that_gives_up_waits_for_an_answer_even_under_a_green_gate(here):
    here.create(plan_of(task("a"), task("b"), top="retries = 0"))
    ask = '[ $DWP_TASK = T-b ] || grep -q "Use tabs" || echo "BLOCKED: tabs or spaces?"'
    [left] = run(here, f"{ANY_TASK}; {ask}", expect=4)["undone"]
    assert left["needs"] == {"kind": "answer", "text": "tabs or spaces?"}
    assert "held" in here.dwp("delegate", "integrate", "-t", "a", expect=5).stderr
    assert here.git("ls-files", "*.txt").split() == ["b.txt", "src/app.txt"]
    here.dwp("retry", "-t", "a", "-m", "Use tabs")
    run(here, f"test -e a.txt && {{ {ask}; }}")


def approve(project, name):
    note = project.write("../consent.txt", "I agree.\n")
    project.dwp("approve", "-t", name, "--authority", "Ann", "--human-note", note)


def test_work_that_strays_twice_is_held_with_its_reason_and_lands_once_approved(here):
    here.create(plan_of(task("a")))
    stray = f"{ANY_TASK}; echo x > helper; echo x > .dwp/x; git add -f .dwp/x; echo a.txt needs it"
    why = undone(run(here, stray, expect=4))["T-a"]
    assert ("helper" in why, "a.txt needs it" in why, launches(here)) == (True, True, ["T-a"] * 2)
    approve(here, "a")
    run(here, "false")
    assert here.git("show", "--format=", "--name-only").split() == ["a.txt", "helper"]


def test_a_task_with_a_gate_and_a_sign_off_is_checked_and_then_waits_for_the_person(here):
    criteria = """criterion = [
        {id = "works", accept = "Done.", gate = "grep -q done a.txt"},
        {id = "looks", accept = "Nice.", signoff = true},
    ]"""
    here.create(plan_of(task("a").replace("gate = ", f"{criteria}\n# ")))
    [left] = run(here, ANY_TASK, expect=4)["undone"]
    assert (left["needs"]["kind"], left["commit"], here.events("gate_run")) == (
        "approval",
        None,
        [],
    )
    approve(here, "a")
    assert run(here, "false")["landed"][0]["proof"] == "asserted"


def test_a_live_run_steers_its_agent_with_the_message_of_a_retry(project, tmp_path):
    project.create(plan_of(task("a"), top="retries = 0"))
    latch = Latch(tmp_path)
    agent = f"grep -q Leftwards && echo done >> a.txt && exit; echo half > a.txt; {latch.script}"
    with ThreadPoolExecutor() as threads:
        running = threads.submit(run, project, agent)
        latch.await_arrival()
        project.dwp("retry", "-t", "a", "-m", "Leftwards")
    assert (running.result()["undone"], project.read("a.txt")) == ([], "half\ndone\n")
