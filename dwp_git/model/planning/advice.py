"""How to write a good plan. The prompt of `plan` and the page of `guide` both print this text."""

ADVICE = """\
A plan is a TOML file. Each task goes to an agent that sees the repository, the
plan's goal and that one task, and that cannot ask anything. The task becomes
one commit, which lands only if its gate and every invariant pass on it.

```toml
name = "csv export"
goal = "Users can download their orders as CSV."
delegate = true
shared = ["CHANGELOG.md"]          # optional: any task may add lines to these

[[task]]
id = "writer"                      # words of a-z and 0-9, joined by -
title = "Write orders as CSV"      # the subject of its commit
brief = '''
Add to_csv(orders) -> str in src/shop/export.py, with the columns id, date and
total. Quote fields as RFC 4180 does. In tests/test_export.py, test an empty
list and a field that holds a comma.
'''
touches = ["src/shop/export.py", "tests/test_export.py"]
gate = "python -m pytest -q tests/test_export.py"

[[task]]
id = "route"
title = "Serve /orders.csv"
after = ["writer"]
brief = "Serve to_csv() of the user's own orders, behind login_required."
touches = ["src/shop/web/", "tests/test_download.py"]
gate = "python -m pytest -q tests/test_download.py"

[[invariant]]
id = "suite"
statement = "The whole test suite passes."
check = "python -m pytest -q"
```

- Keep tasks small: one change with its tests, which leaves the project working.
  Never put a test in one task and the code that it needs in another.
- Write a `brief` that stands alone: the behaviour, the edge cases, what to
  test, and the exact names and signatures that other tasks rely on.
- List in `touches` everything that the task may change: code, tests, docs,
  exports, registrations, and the manifest and lock file for a new dependency.
  Work outside it is held for a person. Paths start at the repository's root, a
  folder covers all below it, and only `*` and `**` are special.
- Tasks run side by side, unless `after` orders them or their `touches` overlap.
  Give `after` wherever a task needs another's code.
- A `gate` must fail until the work is done, and pass afterwards. Name a test
  file or test that does not exist yet; one that passes today proves nothing.
  A new file is safest, since many runners pass when a name matches no test. For
  docs or settings, `grep -q` for what must be there.
- A check runs with `sh -c` at the root of a clean worktree, which has the
  project's own dependencies and no other tools: use none that only its CI or a
  commit hook installs. A check has 500 characters and 600 seconds (a task's
  `timeout` gives more), and must need no terminal and no secret.
- Make the test suite an invariant, and the linter if it is a dependency. An
  invariant runs for every task and must pass today, so leave out benchmarks and
  tests that need the network.
- Existing tests and the test runner's settings are protected. A task may add
  tests, but if it must change some, list those in `edits_checks = [paths]` as
  well as in `touches`.
- What only a person can judge gets `signoff = true` in place of a gate, and
  `accept = "what must be true"`. That task waits for them, so use it rarely.
"""
