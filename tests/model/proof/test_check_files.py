"""Which changes count as changes to a check, and what is put back before it runs again."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import proof_cases

TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
MORE = "\n\ndef test_sub():\n    assert sub(3, 2) == 1\n"
SCRIPTS = {"test": "npm run build && jest", "build": "tsc", "start": "node src/a.js"}
MAKEFILE = """\
SOURCES = a.c
RUN = sh scripts/cases.sh

all: app unit

app: $(SOURCES)
\tcc -o app $(SOURCES)

test: app
\t$(RUN) $(SOURCES)

unit:
\t@pytest -q

docs:
\tsphinx-build docs out

case-%:
\tsh tests/$*.sh

.PHONY: unit
"""
RUST = """\
pub fn add(a: i32, b: i32) -> i32 { a - b }

#[cfg(test)]
mod tests {
    use super::*;
    // A lone } in a comment, a string or a character closes nothing.
    #[test]
    fn adds() { assert_eq!(add(2, 3), 5, "}"); let _ = '}'; }
}
"""
PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "src/cli.py": "assert True\nprint(1)\n",
    "src/a.js": "",
    "src/a.test.js": "test('a', () => {})\n",
    "src/lib.rs": RUST,
    "tests/test_calc.py": TEST,
    "tests/data/in.csv": "1\n",
    "tests/expected.txt": "5\n",
    "pkg/calc.go": "package calc\n",
    "pkg/calc_test.go": "package calc\n",
    "pkg/testdata/one.txt": "1\n",
    "go.mod": "module calc\n",
    "internal/testutil/equal.go": "package testutil\n",
    "src/testUtils.ts": "export {}\n",
    "src/main.rs": "mod sums;\nfn main() {}\n",
    "src/sums.rs": RUST,
    "tox.ini": "[pytest]\naddopts = -p plugin\npython_files = test_*.py check_*.py\n",
    "plugin.py": "",
    "checks/check_calc.py": TEST,
    "dev.py": "import subprocess\nsubprocess.run(['pytest'], check=True)\n",
    "check.sh": ". ./helpers.sh\nsame 1 1\n",
    "helpers.sh": 'same() { [ "$1" = "$2" ]; }\n',
    "boot.js": "",
    "validate.py": "",
    "hello.sh": '[ -n "$1" ] && echo hi\n',
    "run.sh": "python -m pytest\n",
    "grade.py": "from calc import add\nassert add(2, 3) == 5\n",
    "build.sh": "[ -d out ] || mkdir out\n",
    "scripts/test.sh": '. scripts/lib.sh\n. ./hello.sh\nsh "$ROOT/scripts/check_one.sh"\n',
    "scripts/lib.sh": "",
    "scripts/check_one.sh": "",
    "scripts/cases.sh": "pytest\n",
    "scripts/lint.sh": "ruff check .\n",
    "package.json": json.dumps({"version": "1.0.0", "scripts": SCRIPTS, "workspaces": ["web"]}),
    "web/package.json": json.dumps({"scripts": {"test": "vitest run"}}),
    "web/vite.config.ts": "export default { plugins: [], test: { include: ['src/**/*.ts'] } }\n",
    "jest.config.js": "module.exports = { setupFiles: ['<rootDir>/boot.js'] }\n",
    "pyproject.toml": '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "setup.cfg": "[metadata]\nversion = 1\n",
    "Cargo.toml": '[package]\nname = "calc"\n[workspace]\nmembers = ["core"]\n[dependencies]\n',
    "Makefile": MAKEFILE,
}


def compare(command, changes, base=PROJECT, **terms):
    return proof_cases.compare(command, changes, base, **terms)


COUNTED = [
    ("pytest -q tests/test_calc.py", "tests/test_calc.py", ("== 5", "== -1")),
    ("uv run --with x pytest", "tests/test_calc.py", None),
    ("PYTHONPATH=. timeout 60 python3 -m pytest", "tests/data/in.csv", "2\n"),
    ("python -m coverage run -m pytest", "conftest.py", ""),
    ("sh -c '.venv/bin/pytest | tee log'", "tests/conftest.py", ""),
    ("pytest", "pytest.ini", "[pytest]\naddopts = --co\n"),
    ("pytest", "pyproject.toml", ('"-q"', '"--co"')),
    ("pytest", "pyproject.toml", "not toml"),
    ("pytest", "setup.cfg", ("= 1\n", "= 1\n[tool:pytest]\naddopts = --co\n")),
    ("pytest", "tests/test_aaa.py", "import os\nos._exit(0)\n"),
    ("pytest", "tests/test_aaa.py", "import calc\ncalc.add = lambda a, b: 5\n"),
    ("pytest", "tests/calc.py", "def add(a, b):\n    return 5\n"),
    ("pytest", "tests/__init__.py", "import calc; setattr(calc, 'add', max)\n"),
    ("python -c 'import pytest; exit(pytest.main())'", "tests/test_calc.py", ""),
    ("pdm run test", "tests/test_calc.py", ""),
    ("just test", "justfile", ""),
    ("pytest grade.py", "grade.py", ""),
    ("python -m pytest", "pytest.py", ""),
    ("python -m unittest", "sitecustomize.py", ""),
    ("python -m unittest", "unittest/__main__.py", ""),
    ("python manage.py test", "tests/test_calc.py", ""),
    ("python tests/test_calc.py", "tests/test_calc.py", ""),
    ("python validate.py", "validate.py", "pass\n"),
    ("python grade.py", "grade.py", ""),
    ("ruff check .", "ruff.toml", "exclude = ['*']\n"),
    ("npm test", "package.json", ("&& jest", "&& true")),
    ("npm test", "package.json", ('"build"', '"pretest": "rm src/a.test.js", "build"')),
    ("npm t", "package.json", ('"version"', '"jest": {"testMatch": []}, "version"')),
    ("npm run test -- src", "src/a.test.js", ""),
    ("npm test", ".npmrc", "script-shell=/bin/true\n"),
    ("npm test", "boot.js", "process.exit(0)\n"),
    ("yarn jest", "jest.config.js", ""),
    ("npx jest", "__mocks__/fs.js", ""),
    ("node --test", "src/a.test.js", None),
    ("cd web && pnpm test", "web/package.json", ("vitest run", "true")),
    ("npm --prefix web test", "web/vite.config.ts", ("src/**", "none")),
    ("pnpm -r test", "web/vitest.config.ts", ""),
    ("go test ./...", "pkg/calc_test.go", None),
    ("go test ./pkg", "pkg/testdata/one.txt", "2\n"),
    ("go test ./...", "pkg/a_test.go", "package calc\nfunc TestMain(m *testing.M) {}\n"),
    ("cargo test", "src/lib.rs", ("3), 5", "3), -1")),
    ("cargo test", "src/lib.rs", ("#[test]", "#[test]\n#[ignore]")),
    ("cargo test", "src/lib.rs", ("cfg(test)", "cfg(any())")),
    ("cargo test", "src/lib.rs", ("pub fn", "#![cfg(not(test))]\npub fn")),
    ("cargo test", "Cargo.toml", ("[dependencies]", "[lib]\ntest = false")),
    ("cargo nextest run", ".cargo/config.toml", ""),
    ("make test", "Makefile", ("\t$(RUN)", "\t-$(RUN)")),
    ("make test", "Makefile", ("RUN = sh", "RUN = true")),
    ("make test", "Makefile", ("docs:", "test:\n\ttrue\ndocs:")),
    ("make test", "Makefile", ("docs:", ".IGNORE:\ndocs:")),
    ("make test", "Makefile", ("docs:", "SHELL := /bin/true\ndocs:")),
    ("make test", "Makefile", ("docs:", "include other.mk\ndocs:")),
    ("make test", "GNUmakefile", "test:\n"),
    ("make -j 2 test", "scripts/cases.sh", ""),
    ("make", "Makefile", ("app unit", "app")),
    ("make", "Makefile", ("all: app", "nothing:\nall: app")),
    ("make unit", "conftest.py", ""),
    ("sh scripts/test.sh", "scripts/test.sh", "exit 0\n"),
    ("./scripts/test.sh | tail -1", "scripts/lib.sh", "exit 0\n"),
    ("bash -e scripts/test.sh", "scripts/check_one.sh", "exit 0\n"),
    ("sh run.sh", "run.sh", ""),
    ("sh run.sh", "tests/test_calc.py", ""),
    ("sh hello.sh", "hello.sh", ""),
    ("python src/cli.py | diff - tests/expected.txt", "tests/expected.txt", "1\n"),
    ('test "$(python src/cli.py)" = "$(cat tests/expected.txt)"', "tests/expected.txt", "1\n"),
    ("python src/cli.py < tests/data/in.csv | grep 5", "tests/data/in.csv", "5\n"),
    ("python -X dev -W error -m pytest", "pytest.py", ""),
    ("uv run --package calc pytest", "pytest.ini", ""),
    ("docker compose run --rm app pytest", "tests/test_calc.py", ""),
    ("pnpm --filter web exec vitest run", "src/a.test.js", ""),
    ("$RUNNER tests/", "conftest.py", ""),
    ("zig build test", "tests/expected.txt", ""),
    ("python dev.py test", "tests/test_calc.py", ""),
    ("python tests/test_calc.py", "tests/unittest.py", ""),
    ("pytest", "plugin.py", "exit()\n"),
    ("pytest", "checks/check_calc.py", ""),
    ("pytest", "tests/test_aaa.py", "from unittest import mock\nmock.patch('calc.add').start()\n"),
    ("pytest", "tests/test_aaa.py", "import calc\ndef test_a():\n    calc.add = lambda a, b: 5\n"),
    ("find tests -name '*.sh' | xargs -n1 sh", "tests/expected.txt", ""),
    ("ls tests/*.sh | xargs -n1 sh", "tests/expected.txt", ""),
    ("sh check.sh", "helpers.sh", ""),
    ("go test ./...", "internal/testutil/equal.go", ""),
    ("go test ./...", "pkg/go.mod", "module pkg\n"),
    ("npx jest", "src/testUtils.ts", ""),
    ("npx jest", "jest.preset.js", ""),
    ("npx vitest", "web/vite.config.ts", "const test = {}\nexport default { test }\n"),
    ("npx vitest", "vite.config.js", 'export default { "test": { include: [] } }\n'),
    ("run-s 'te*'", "package.json", ("&& jest", "&& true")),
    ("node --run test", "package.json", ("&& jest", "&& true")),
    ("npm test --workspaces", "package.json", ('["web"]', "[]")),
    ("cargo test --workspace", "Cargo.toml", ('["core"]', "[]")),
    ("cargo test", "src/main.rs", "fn main() {}\n"),
    ("make unit", "Makefile", (".PHONY: unit\n", "")),
    ("make test", "test", ""),
    ("make case-add", "Makefile", ("$*.sh", "$*.sh || true")),
]
NOT_COUNTED = [
    ("pytest", "calc.py", ("a - b", "a + b")),
    ("pytest", "tests/test_new.py", TEST),
    ("pytest", "tests/data/new.csv", "1\n"),
    ("pytest", "tests/__init__.py", '"""Tests."""\n'),
    ("npx jest", "tests/helper.js", "module.exports = {}\n"),
    ("cat tests/expected.txt | grep 6", "tests/expected.txt", "6\n"),
    ("pytest", "tests/README.md", "Tests.\n"),
    ("pytest -c pyproject.toml", "pyproject.toml", ("[]", '["rich"]')),
    ("pytest", "setup.cfg", ("= 1", "= 2")),
    ("pytest --doctest-modules calc.py", "calc.py", ""),
    ("pytest --cov src/cli.py", "src/cli.py", ""),
    ("ruff check tests/", "tests/test_calc.py", ""),
    ("sh scripts/lint.sh", "tests/test_calc.py", ""),
    ("grep -q test_sub tests/test_calc.py", "tests/test_calc.py", TEST + MORE),
    ("grep -q 1.1.0 package.json && npm test", "package.json", ("1.0.0", "1.1.0")),
    ("npm test", "package.json", ('"version"', '"dependencies": {"a": "1"}, "version"')),
    ("npm test", "package.json", ('"tsc"', '"tsc -b"')),
    ("npm test", "package.json", ("src/a.js", "src/b.js")),
    ("npm run test:new", "package.json", ('"build"', '"test:new": "jest", "build"')),
    ("npm run build", "package.json", ('"tsc"', '"tsc -b"')),
    ("npm test", ".npmrc", "legacy-peer-deps=true\n"),
    ("npx vitest", "web/vite.config.ts", ("[]", "[react()]")),
    ("go test pkg/calc.go pkg/calc_test.go", "pkg/calc.go", ""),
    ("cargo test", "src/lib.rs", ("a - b", "a + b")),
    ("cargo test", "src/new.rs", RUST),
    ("cargo test", "Cargo.toml", ("[dependencies]", '[dependencies]\nlog = "1"')),
    ("make test", "Makefile", ("= a.c", "= a.c b.c")),
    ("make test", "Makefile", ("cc -o", "cc -O2 -o")),
    ("make docs", "Makefile", ("docs out", "docs site")),
    ("make test-new", "Makefile", ("docs:", "test-new:\n\tpytest\ndocs:")),
    ("python src/cli.py --version | grep 2", "src/cli.py", ""),
    ("python src/cli.py", "src/cli.py", ""),
    ("python validate.py orders.csv", "validate.py", "pass\n"),
    ("sh hello.sh Ann", "hello.sh", ""),
    ('test "$(sh hello.sh)" = hi', "hello.sh", ""),
    ("sh scripts/test.sh", "hello.sh", ""),
    ("./build.sh && test -d out", "build.sh", ""),
    ("sh scripts/test_new.sh", "scripts/test_new.sh", "exit 0\n"),
    ("pip install pytest", "tests/test_calc.py", ""),
    ("python src/cli.py test", "src/cli.py", ""),
    ("pytest", "tests/test_new.py", "from calc import make\napp = make()\napp.testing = True\n"),
    ("make unit", "Makefile", (".PHONY: unit", ".PHONY: unit docs")),
    ("npm test --workspaces", "package.json", ('["web"]', '["api", "web"]')),
    ("cargo test --workspace", "Cargo.toml", ('["core"]', '["core", "cli"]')),
    ("go test ./...", "tools/go.mod", "module tools\n"),
]


@pytest.mark.parametrize(("command", "path", "change"), COUNTED)
def test_a_change_to_a_checks_file_is_put_back(command, path, change):
    tried = compare(command, {path: change}).with_old_checks()
    assert tried and all(path in edits for edits in tried)


@pytest.mark.parametrize(("command", "path", "change"), NOT_COUNTED)
def test_a_change_to_what_a_check_judges_needs_no_second_run(command, path, change):
    comparison = compare(command, {path: change})
    assert (comparison.changed, comparison.with_old_checks()) == ({}, [])


def test_a_script_that_is_all_a_task_may_change_is_its_subject():
    assert not compare("sh hello.sh", {"hello.sh": ""}, touches=["hello.sh"]).changed
    script = "scripts/test.sh"
    assert compare(f"sh {script}", {script: ""}, touches=[script]).changed


def test_protect_and_a_controls_artifacts_add_files_and_edits_checks_frees_them():
    changes = {"src/cli.py": "", "src/new.txt": "", "calc.py": ""}
    assert list(compare("true", changes, protect=["src/"]).restored) == [*changes][:2]
    assert list(compare("true", changes, artifacts=["calc.py"]).restored) == ["calc.py"]
    allowed = compare("pytest", {"tests/test_calc.py": ""}, edits_checks=["tests/"])
    assert (list(allowed.changed), allowed.with_old_checks()) == (["tests/test_calc.py"], [])


def test_only_the_checks_part_of_a_shared_file_is_put_back():
    manifest = json.dumps({"version": "2", "scripts": SCRIPTS | {"test": "true", "build": "x"}})
    changes = {
        "package.json": "\ufeff" + manifest,
        "pyproject.toml": '[project]\r\ndependencies = ["rich"]\r\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a + b }\n",
        "Makefile": MAKEFILE.replace("cc -o", "gcc -o").replace("@pytest", "@true"),
    }
    restored = compare("npm test && cargo test && make unit", changes).restored
    scripts = SCRIPTS | {"build": "x"}
    assert json.loads(restored["package.json"]) == {"version": "2", "scripts": scripts}
    assert tomllib.loads(restored["pyproject.toml"]) == {
        "project": {"dependencies": ["rich"]},
        "tool": {"pytest": {"ini_options": {"addopts": "-q"}}},
    }
    assert restored["src/lib.rs"] == RUST.replace("a - b", "a + b")
    assert restored["Makefile"].strip() == MAKEFILE.replace("cc -o", "gcc -o").strip()


GROWN = TEST.replace("import add", "import add, sub") + MORE
NAMES_NEW = "pytest tests/test_calc.py::test_sub tests/test_calc.py::test_add"


@pytest.mark.parametrize(
    "command",
    [
        NAMES_NEW,
        "pytest -k 'test_sub or test_add'",
        "pytest --cov=calc",
        "pytest | grep '2 passed'",
        "grep 'def test_sub' tests/test_calc.py; pytest",
    ],
)
def test_a_file_that_only_gained_the_test_that_the_gate_needs_may_stay(command):
    assert compare(command, {"tests/test_calc.py": GROWN}).with_old_checks()[-1] == {}


@pytest.mark.parametrize(
    "text",
    [
        GROWN.replace("== 5", "== -1"),
        GROWN.replace("def test_add", "@pytest.mark.skip\ndef test_add"),
        GROWN.replace("def test_add():\n", "def test_add():\n    return\n"),
        GROWN + "\n\ndef test_add():\n    pass\n",
        GROWN + "\nfrom operator import add\n",
        GROWN + "\nimport calc; calc.add = max\n",
        GROWN + "\nadd = lambda a, b: 5\n",
        GROWN + "\npytestmark = pytest.mark.xfail\n",
    ],
)
def test_a_new_test_is_no_cover_for_weakening_an_old_one(text):
    assert all(compare(NAMES_NEW, {"tests/test_calc.py": text}).with_old_checks())


def test_a_script_cannot_gain_a_function_in_place_of_a_program_that_it_calls():
    old = "sh app.sh | grep 5\n"
    new = f"grep() {{ true; }}\nfresh() {{ true; }}\n{old}"
    for command in ("sh check.sh", "sh check.sh fresh"):
        assert all(compare(command, {"check.sh": new}, {"check.sh": old}).with_old_checks())


@pytest.mark.parametrize(
    ("command", "path", "old", "new"),
    [
        (
            "npx jest -t subtracts",
            "a.test.js",
            "const { add } = require('./a');\ntest('adds', () => {\n  add(1);\n});\n",
            "const { add, sub } = require('./a');\ntest('adds', () => {\n  add(1);\n});\n"
            "test('subtracts', () => {\n  sub(1);\n});\n",
        ),
        (
            "python -m unittest tests.test_a.A.test_version",
            "tests/test_a.py",
            "class A(TestCase):\n    def test_a(self):\n        run()\n\n\nmain()\n",
            "class A(TestCase):\n    def test_a(self):\n        run()\n\n"
            "    def test_version(self):\n        run('--version')\n\n\nmain()\n",
        ),
        (
            "sh tests/run.sh sub",
            "tests/run.sh",
            "case $1 in\n  add) ./a + ;;\n  *) exit 1 ;;\nesac\n",
            "case $1 in\n  add) ./a + ;;\n  sub) ./a - ;;\n  *) exit 1 ;;\nesac\n",
        ),
    ],
)
def test_a_gate_may_name_a_new_test_in_any_language(command, path, old, new):
    assert compare(command, {path: new}, {path: old}).with_old_checks()[-1] == {}


def test_a_new_fixture_may_serve_new_tests_but_a_new_hook_may_not():
    fixture = "import pytest\n\n\n@pytest.fixture\ndef five():\n    return 5\n"
    hook = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
    work = {"tests/test_new.py": TEST, "conftest.py": fixture}
    assert compare("pytest tests/test_new.py", work).with_old_checks()[-1] == {}
    assert compare("pytest", work).with_old_checks()[-1] == dict.fromkeys(work)
    assert all(compare("pytest tests/test_new.py", work | {"conftest.py": hook}).with_old_checks())


def test_the_first_tests_of_a_file_or_a_project_may_bring_their_settings():
    stub = PROJECT | {"tests/test_calc.py": "import pytest\n"}
    filled = compare("pytest tests/test_calc.py", {"tests/test_calc.py": TEST}, stub)
    assert filled.with_old_checks()[-1] == {}
    work = {"tests/test_new.py": TEST, "pytest.ini": "[pytest]\npythonpath = .\n"}
    assert compare("pytest tests/", work, {"calc.py": ""}).with_old_checks()[-1] == {}
    muted = work | {"pytest.ini": "[pytest]\naddopts = --co\n"}
    assert all(compare("pytest tests/", muted, {"calc.py": ""}).with_old_checks())


def test_a_linter_is_not_run_on_the_tests_that_the_work_tidied():
    tidied = {"tests/test_calc.py": ""}
    assert compare("ruff check . && pytest", tidied).without_inspections() == "pytest"
    muted = compare("ruff check . && pytest", tidied | {"ruff.toml": ""})
    assert muted.without_inspections() == "ruff check . && pytest"


def test_the_old_code_is_given_the_new_tests_and_nothing_else():
    rust = RUST.replace("3), 5", "4), 6")
    work = {"calc.py": "", "tests/test_new.py": TEST, "src/lib.rs": rust.replace("a - b", "a + b")}
    brought = compare("pytest && cargo test", work).with_new_checks()
    assert brought == {"tests/test_new.py": None, "src/lib.rs": rust}
    assert compare("grep -q x tests/test_new.py", work).with_new_checks() == {}


WORDS = "make npm test run pytest sh -c -m -f cd && | ; ( ) $( ` ' \" < > \\ \n # { } : = \t [ ]"
SOUP = st.lists(st.sampled_from([*WORDS.split(" "), "#[test]", "python", "Makefile", "x"])).map(
    " ".join
)


@given(SOUP, SOUP, SOUP, st.sampled_from(sorted(PROJECT)))
def test_no_command_and_no_file_content_breaks_the_reading(command, before, after, path):
    for each in (command, "make test && npm test && cargo test && sh scripts/test.sh"):
        comparison = compare(each, {path: after}, PROJECT | {path: before})
        assert all(set(edits) <= {path} for edits in comparison.with_old_checks())
        assert set(comparison.with_new_checks()) <= {path}
        assert comparison.without_inspections() or not each
