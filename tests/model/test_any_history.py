"""Random events against the record rules. Whatever they let through must keep the promises."""

import pickle
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from dwp_git.record.store.batch import Refused
from dwp_git.record.verify.replay import lines_of, replay
from support.history import COMMIT, CONTROLLED, DELEGATE, History, invariant, limit
from support.plan_files import task
from support.promises import assert_one_launch_and_one_ending, is_backed

REST = task("b", **CONTROLLED) + task("c", after=["a"]) + invariant("api") + limit("x", 5, "USD")
PLANS = [DELEGATE + task("a", gate=gate) + REST for gate in ("true", "true again")]
MOVES = [
    lambda history, name, _: history.start(name),
    lambda history, name, _: history.gate(name),
    lambda history, name, _: history.gate(name, 1),
    lambda history, name, _: history.sign(name),
    lambda history, name, _: history.complete(name),
    lambda history, name, _: (
        history.gate(name),
        history.say("INV-api: pass"),
        history.complete(name),
    ),
    lambda history, _, n: history.control("b", ("FAIL", "PASS", None)[n]),
    lambda history, name, n: history.delegation(name, f"d{n}"),
    lambda history, name, n: history.delegation(name, f"d{n}", "completed"),
    lambda history, name, n: history.delegation(name, f"d{n}", "cancelled"),
    lambda history, name, n: history.land(name, f"{name}{n}"),
    lambda history, name, n: history.say(f"REVERTED: T-{name} {name}{n} {COMMIT}"),
    lambda history, name, _: history.adapt(name),
    lambda history, _, n: history.amend(PLANS[n % 2]),
    lambda history, _, n: history.say(f"INV-api: {'pass' if n else 'fail'}"),
    lambda history, _, n: history.say("LIMIT: recovered x" if n else "LIMIT: exhausted x: gone"),
    lambda history, _, n: history.say(f"REVIEW: {'clean' if n else 'critical'}"),
]
STEPS = st.tuples(st.sampled_from(MOVES), st.sampled_from("aabc"), st.integers(0, 2))


@settings(max_examples=60)
@given(st.lists(STEPS, min_size=25, max_size=50))
def test_only_a_run_satisfies_and_a_replay_agrees(steps):
    history = History(PLANS[0])
    history.start("a")
    history.start("b")
    contracts = [history.contract]
    for move, name, number in steps:
        with suppress(Refused):
            move(history, name, number)
        contracts.append(history.contract)
        for each in "abc":
            backed = is_backed(history.events, f"T-{each}", f"AC-{each}", controlled=each == "b")
            assert history.satisfied(each) == backed
            assert backed or history.status(each) != "completed"
    assert_one_launch_and_one_ending(history.events)
    lines = lines_of("journal", b"".join(history.batch.lines))
    replayed = replay(contracts, lines, adopted_through=0)
    assert vars(replayed) == pickle.loads(pickle.dumps(vars(history.state)))
