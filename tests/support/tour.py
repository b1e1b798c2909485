"""One use of every command, in an order in which each does its work."""

import json
import shutil

from dwp_git.model.journal.state import Reason
from support.agents import ANY_TASK, plan_of, task
from support.held import hold

SIGNED = """[[task]]
id = "look"
title = "Look at it"
touches = ["look.txt"]
criterion = [{id = "seen", accept = "Seen.", signoff = true}]
"""
LIMIT = '[[limit]]\nid = "starts"\nlimit = {}\nunit = "dispatches"\n'
NOTE = ("--human-note", "README.md")


def tour(repo):
    """Yields each command's name, its arguments, and the exit code that it should have."""
    tasks = (task("a"), task("b"), SIGNED)
    plan = repo.write("../plan.toml", plan_of(*tasks, LIMIT.format(2)))
    agent = ("--", "sh", "-c", ANY_TASK)
    yield "init", ("--enable", "local"), 0
    repo.commit()
    yield "config enable", ("vim",), 0
    yield "config disable", ("vim",), 0
    yield "config host", ("stop_agent", "on"), 0
    yield "config benchmark", ("off",), 0
    repo.commit()
    for name in (
        "config show",
        "abilities",
        "hooks uninstall",
        "hooks install",
        "guide",
        "template",
    ):
        yield name, (), 0
    reply = repo.write("../reply.md", f"```toml\n{plan.read_text()}```\n")
    yield "plan", ("Do some work", "-o", "../drafted.toml", "--", "cat", reply), 0
    yield "create", (plan,), 0
    yield "start", ("-t", "a"), 0
    yield "delegate launch", ("-t", "a", "--impact", "1 USD", *agent), 0
    [launched] = repo.events("delegation")
    yield "resources settle", (launched["delegation_id"], "released"), 0
    yield "delegate collect", ("-t", "a", "--wait"), 0
    for name in (
        "delegate logs",
        "delegate diff",
        "delegate integrate",
        "context",
        "gate",
        "complete",
    ):
        yield name, ("-t", "a"), 0
    repo.launch("b", "true")
    yield "delegate cancel", ("-t", "b"), 0
    repo.dwp("start", "-t", "look", expect=1)
    plan.write_text(plan_of(*tasks, LIMIT.format(9)))
    yield "amend", (plan, "--reason", "More room", *NOTE), 0
    yield "resources recover", (), 0
    repo.dwp("start", "-t", "look")
    yield "signoff", ("--criterion", "seen", "--evidence-path", "README.md", "--authority", "Me"), 0
    yield "append", ("--type", "observation", "--json", json.dumps({"statement": "Seen."})), 0
    yield "run", agent, 4
    yield "why", ("HEAD",), 0
    yield "diff", (), 0
    yield "stop", (), 0
    yield "retry", ("-t", "b", "-m", "Once more"), 0
    repo.dwp("delegate", "launch", "-t", "b", "--", "sh", "-c", "echo more >> b.txt")
    repo.dwp("delegate", "collect", "-t", "b", "--wait")
    hold(repo, "T-b", Reason.OUTSIDE)
    yield "approve", ("-t", "b", *NOTE), 0
    yield "review", ("--", "echo", "REVIEW: critical: a: it is wrong"), 4
    for name in (
        "resources report",
        "resources routing",
        "resources accounting",
        "delegate observe",
    ):
        yield name, (), 0
    for name in ("list", "status", "next", "log", "report", "project", "verify", "doctor", "clean"):
        yield name, (), 0
    repo.git("init", "--quiet", "--bare", "../remote.git")
    yield "sync", ("../remote.git",), 0
    foreign = shutil.copytree(repo.folder, repo.root.parent / "foreign" / repo.folder.name)
    with (repo.folder / "journal.ndjson").open("a") as journal:
        journal.write("junk\n")
    yield "repair", (), 0
    repo.git("update-ref", "-d", f"refs/dwp/plans/{foreign.name}")
    shutil.rmtree(repo.store)
    shutil.rmtree(repo.folder)
    yield "adopt", (foreign,), 0
    yield "abandon", ("--reason", "The tour is over"), 0
    repo.create('generation = "v8"\n' + plan_of(task("a")))
    blocker = {"reason": "No account", "needs": "A login", "class": "C2"}
    yield "block", ("-t", "a", "--json", json.dumps(blocker)), 0
    yield "unblock", ("-t", "a"), 0
