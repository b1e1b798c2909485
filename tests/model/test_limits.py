"""Which limits are enforced, what each has used, and whether a dispatch fits."""

import pytest

from dwp_git.flows import budget
from dwp_git.model.journal import limits
from dwp_git.model.journal.events import CALLER
from dwp_git.record.clock import now
from support.history import DELEGATE, History, accepting, limit, refused
from support.plan_files import task

TASKS = DELEGATE + task("a") + task("b")
METERS = ("meter_spend", "meter_tokens")


def spending(reserve=2, **options):
    return History(TASKS + limit("spend", 20, "USD", reserve), **options)


def uses(history, abilities=METERS, at=None):
    return limits.uses(history.contract, history.state, abilities, at or now())


def fits(history, impact=None, dispatches=1):
    return not limits.shortfalls(uses(history), dispatches, limits.parse_amount(impact or ""))


def with_limit(**fields):
    def edit(document):
        declared = document["resource_envelope"]["limits"][0] | fields
        document["resource_envelope"]["limits"] = [{k: v for k, v in declared.items() if v}]

    return edit


@pytest.mark.parametrize(
    ("fields", "abilities", "missing"),
    [
        ({"enforcement": "advisory"}, METERS, "the plan makes it advisory"),
        ({"metering_source": None}, METERS, "it names no metering source"),
        ({"unit": "coffees"}, METERS, "no counter measures coffees"),
        ({}, ["meter_tokens"], "the ability meter_spend is missing"),
        ({"unit": "tokens"}, ["meter_spend"], "the ability meter_tokens is missing"),
    ],
)
def test_an_advisory_limit_names_what_is_missing_and_holds_nothing(fields, abilities, missing):
    history = spending(edit=with_limit(**fields))
    history.sample(99)
    found = uses(history, abilities)
    assert (found[0].enforced, found[0].missing, found[0].reached) == (False, missing, False)
    assert not limits.shortfalls(found, 1, limits.parse_amount("99 USD"))


def test_a_missing_counter_is_not_zero_and_only_a_meters_sample_counts():
    history = spending()
    history.sample(19, trust="asserted", actor=CALLER)
    history.sample(19, trust="imported")
    assert uses(history)[0].used is None
    assert uses(history)[0].missing == "no observed sample yet"


def test_a_sample_holds_the_running_total():
    history = spending()
    history.sample(5)
    history.sample(7, "usd", limit_id="spend")
    assert uses(history)[0].used == 7
    history.sample(9)
    assert uses(history)[0].used == 9
    assert refused(history.sample, 1, limit_id="other") == {"limit"}
    assert refused(history.sample, 1, "tokens", limit_id="spend") == {"limit"}


def test_dispatch_is_refused_when_used_and_pending_pass_the_limit_less_its_reserve():
    history = spending()
    history.sample(10)
    history.say("RESERVATION: d1: reserved 5 USD")
    assert fits(history, "3 USD")
    assert not fits(history, "3.01 USD")
    assert fits(history, "9 tokens")


def test_with_no_sample_yet_pending_alone_is_held_against_the_limit():
    history = spending()
    history.adapt("a", kind="split", resource_impact={"declared": 10, "unit": "USD"})
    assert fits(history, "8 USD")
    assert not fits(history, "9 USD")


def test_decimal_amounts_add_up_exactly():
    history = History(TASKS + limit("spend", 0.3, "USD"))
    history.sample(0.1)
    assert fits(history, "0.2 USD")


def test_a_reservation_settles_once():
    history = spending()
    history.say("RESERVATION: d1: reserved 18 USD")
    assert refused(history.say, "RESERVATION: d1: reserved 1 USD") == {"reservation"}
    assert refused(history.say, "RESERVATION: d2: released") == {"reservation"}
    history.say("RESERVATION: d1: released")
    assert uses(history)[0].pending == 0
    for again in ("committed", "reserved 1 USD"):
        assert refused(history.say, f"RESERVATION: d1: {again}") == {"settles-once"}


def test_the_journal_gives_the_wall_clock_in_any_unit():
    history = History(TASKS + limit("time", 2, "hours"), approved=False)
    history.skip_to("2020-01-01T00:00:00Z")
    found = uses(history, (), "2020-01-01T01:30:00Z")
    assert (found[0].enforced, found[0].used) == (True, 1.5)
    assert not limits.shortfalls(found, 1, limits.parse_amount("30 minutes"))
    assert limits.shortfalls(found, 1, limits.parse_amount("31 minutes"))


def test_a_retry_is_a_run_that_follows_a_failure():
    history = History(TASKS + limit("tries", 9, "retries"), edit=accepting("observed", "asserted"))
    history.start("a")
    for exit_code in (0, 0, 1, 1):
        history.gate("a", exit_code)
    history.sign("a")
    assert uses(history)[0].used == 1
    history.start("a")
    history.gate("a")
    assert uses(history)[0].used == 2


def test_a_dispatch_is_a_start_or_a_further_launch():
    history = History(TASKS + limit("sent", 2, "dispatches"))
    history.start("a")
    history.delegation("a", "d1")
    history.delegation("a", "d1", "failed")
    assert (uses(history)[0].used, fits(history)) == (1, True)
    history.delegation("a", "d2")
    assert (uses(history)[0].used, fits(history)) == (2, False)


def test_reported_usage_adds_to_each_limits_own_total():
    history = History(TASKS + limit("ours", 20, "USD") + limit("theirs", 50, "USD"))
    history.sample(19, limit_id="ours")
    history.sample(1, limit_id="theirs")
    budget.record_usage(history.batch, "USD", 1.5, "an agent", "result.json")
    assert [each.used for each in uses(history)] == [20.5, 2.5]
    assert list(history.state.exhausted) == ["ours"]
    assert limits.quantities(history.state)["money"].value == 20.5


def test_giving_a_limit_another_id_does_not_empty_it():
    history = spending()
    history.sample(19, limit_id="spend")
    history.amend(TASKS + limit("money", 20, "USD", 2))
    assert not fits(history)


def test_an_integer_that_no_float_holds_is_only_large():
    history = spending()
    history.sample(10**400)
    history.adapt("a", kind="split", resource_impact={"declared": 10**400, "unit": "USD"})
    assert not fits(history)


def test_the_four_figures_stay_apart_and_a_missing_one_has_its_reason():
    history = spending()
    history.start("a")
    history.delegation("a", "d1", note="bytes=4000")
    history.sample(3, trust="asserted", actor=CALLER)
    figures = limits.quantities(history.state)
    assert list(figures) == ["instruction_bytes", "provider_tokens", "money", "wall_clock"]
    assert figures["instruction_bytes"] == (4000, "bytes", None)
    for name in ("provider_tokens", "money"):
        assert figures[name].value is None
        assert "no meter" in figures[name].missing
    history.sample(1000, "tokens")
    figures = limits.quantities(history.state)
    assert (figures["provider_tokens"].value, figures["money"].value) == (1000, None)


def test_wall_clock_cost_comes_from_event_times():
    history = spending(approved=False)
    history.skip_to("2020-01-01T00:00:00Z")
    history.skip_to("2020-01-01T00:01:30Z")
    assert limits.quantities(history.state)["wall_clock"].value == 90
