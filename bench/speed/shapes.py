"""The sizes and shapes of the inputs, and the plan files that go with them."""

from random import Random
from typing import NamedTuple


class Shape(NamedTuple):
    name: str
    tasks: int = 20  # of the plan that is being worked on
    events: int = 2_000  # in its journal
    plans: int = 20  # all the others are finished
    earlier_events: int = 100  # in the journal of each of those
    files: int | None = 5_000  # None: the standard library of this Python
    commits: int = 100  # before the first plan
    chain: bool = False

    def describe(self) -> str:
        files = f"{self.files:,} files" if self.files else "Python's standard library as the tree"
        return (
            f"{self.tasks} tasks{' in one chain' * self.chain}, {self.events:,} events, "
            f"{self.plans - 1} finished plans of {self.earlier_events} events, "
            f"{files}, {self.commits:,} commits"
        )


USUAL = Shape("usual")
LONG_JOURNAL = Shape("20,000 events", events=20_000)
TENFOLD = Shape("tenfold", tasks=200, events=20_000, plans=200, files=50_000, commits=1_000)
LONG_HISTORY = Shape("long history", commits=50_000)
REAL_TREE = Shape("real tree", files=None)
DEEP_CHAIN = Shape("deep chain", tasks=200, chain=True)
MANY_PLANS = Shape("many plans", tasks=4, events=40, plans=300, earlier_events=15, files=500)
HUNDRED_PLANS = Shape("100 plans", plans=100)
TWO_HUNDRED_PLANS = Shape("200 plans", plans=200)
UNTUNED = (REAL_TREE, DEEP_CHAIN, MANY_PLANS)
SHAPES = (USUAL, LONG_JOURNAL, TENFOLD, LONG_HISTORY, HUNDRED_PLANS, TWO_HUNDRED_PLANS, *UNTUNED)

_WORDS = (
    "order", "export", "cache", "route", "parser", "index", "session", "retry", "schema", "queue",
    "token", "report", "filter", "upload", "search", "billing", "locale", "widget", "audit", "page",
)  # fmt: skip

SIGNED_TASK = """
[[task]]
id = "wording"
title = "Have the wording approved"
touches = ["wording.txt"]

[[task.criterion]]
id = "wording"
accept = "A person has read it."
signoff = true
"""


def sentence(random: Random, words: int) -> str:
    return " ".join(random.choices(_WORDS, k=words))


def result_file(task: str) -> str:
    return f"work/{task}/result.txt"


def check_of(task: str) -> str:
    return f"grep -q done {result_file(task)}"


def _task(random: Random, number: int, after: list[int]) -> str:
    return f"""
[[task]]
id = "t{number}"
title = "Add the {sentence(random, 4)}"
brief = "{sentence(random, 60)}"
touches = ["work/T-t{number}/"]
gate = "{check_of(f"T-t{number}")}"
after = {[f"t{each}" for each in after]}
"""


def plan_file(random: Random, name: str, prerequisites: list[list[int]]) -> str:
    head = f"""name = "{name}"
goal = "Ship the {sentence(random, 8)}."
delegate = true

[[limit]]
id = "spend"
limit = 100000
unit = "USD"
"""
    return head + "".join(_task(random, *each) for each in enumerate(prerequisites))


def prerequisites_of(random: Random, tasks: int, *, chain: bool) -> list[list[int]]:
    if chain:
        return [[number - 1] if number else [] for number in range(tasks)]
    return [random.sample(range(n), min(n, random.randint(0, 2))) for n in range(tasks)]
