"""What work may do to older tests when its gate names a new one, and tests that move."""

import pytest

from support.proof_cases import RUST, TEST, compare

FILE = "tests/test_calc.py"
BASE = {"calc.py": "", FILE: TEST, "tests/rates.json": '{\n "a": 1\n}\n'}
NEW = "\n\ndef test_sub():\n    assert add(3, -2) == 1\n"
ONLY_NEW = f"pytest {FILE}::test_sub"
BOTH = f"{ONLY_NEW} {FILE}::test_add"
CLASS = "class A(TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n"
METHOD = "    def test_sub(self):\n        pass\n"
FIXTURE = "@pytest.fixture\ndef two():\n    return 2\n"
CASES = "@pytest.mark.parametrize('a', [param(0, id='zero')])\ndef test_add(a):\n    add(a, a)\n"


def may_stay(command, changes, base=BASE, **terms):
    return not all(compare(command, changes, base, **terms).with_old_checks() or [{}])


@pytest.mark.parametrize(
    "text",
    [
        TEST + "\n\n@pytest.mark.skipif(WINDOWS, reason='No fork')" + NEW[1:],
        '"""Tests of sums."""\n' + TEST + NEW,
        TEST.replace("2, 3", "2,3") + NEW,
        TEST + "    assert add(1, 1) == 2\n" + NEW,
        TEST + NEW + "    # The command must exit 0.\n    'exit 0'\n",
        "try:\n    import yaml\nexcept ImportError:\n    yaml = None\n" + TEST + NEW,
        ("\ufeff" + TEST + NEW).replace("\n", "\r\n"),
    ],
)
def test_a_file_may_stay_if_each_older_test_is_as_strict_as_it_was(text):
    assert may_stay(BOTH, {FILE: text})


@pytest.mark.parametrize(
    "more",
    [
        "pytest.importorskip('nothing')\n",
        "numpy = pytest.importorskip('nothing')\n",
        "if True:\n    pytest.skip(allow_module_level=True)\n",
        "from quiet import pytestmark\n",
        "def test_last():\n    global add\n    add = max\n",
        "@pytest.fixture(name='rates')\ndef other():\n    pass\n",
        "from stubs import *\n",
        "patched = mock.patch('calc.add').start()\n",
        "@pytest.fixture(autouse=True)\ndef quiet():\n    pytest.skip()\n",
        "def setup_module():\n    pytest.skip()\n",
        "def test_end():\n    os._exit(0)\n",
    ],
)
def test_a_file_may_not_gain_what_reaches_its_older_tests(more):
    assert not may_stay(BOTH, {FILE: TEST + NEW + more})


def test_a_new_helper_may_share_its_name_with_an_older_tests_variable_but_not_its_fixture():
    old = "def test_add(rates):\n    total = rates.run()\n    assert total\n"
    for name, stays in {"total": True, "run": True, "rates": False}.items():
        grown = {FILE: f"{old}{NEW}def {name}():\n    pass\n"}
        assert may_stay(BOTH, grown, {FILE: old}) is stays


def test_a_file_that_is_nested_very_deeply_is_still_judged():
    old = f"{TEST}TEXT = {' + '.join('x' * 600)}\n"
    assert may_stay(BOTH, {FILE: old + NEW}, {FILE: old})


def test_a_class_may_gain_tests_but_not_its_own_assertions():
    base, command = {FILE: CLASS}, "pytest -k 'test_add or test_sub'"
    assert may_stay(command, {FILE: CLASS + METHOD}, base)
    assert may_stay(command, {FILE: CLASS + CLASS.replace("A(", "B(") + METHOD}, base)
    for name in ("assertEqual", "run"):
        override = METHOD.replace("test_sub", name)
        assert not may_stay(command, {FILE: CLASS + METHOD + override}, base)


def test_a_test_may_gain_cases_but_lose_none():
    base, negative = {FILE: CASES}, "param(-1, id='negative')"
    for command in ("pytest -k negative", f"pytest '{FILE}::test_add[negative]'"):
        assert may_stay(command, {FILE: ("])", f", {negative}])")}, base)
        assert not may_stay(command, {FILE: ("param(0, id='zero')", negative)}, base)


def test_a_test_may_take_a_new_name_unless_that_hides_it_from_the_gate():
    renamed = {FILE: ("test_add", "test_sub")}
    assert may_stay(ONLY_NEW, renamed)
    assert not may_stay(f"{ONLY_NEW} {FILE}", renamed)


def test_a_test_may_lose_its_mark_as_a_known_failure_but_not_pass_it_on():
    mark = "@pytest.mark.xfail(\n    strict=True, reason='see add()'\n)\n"
    base = {FILE: TEST.replace("def", mark + "def") + NEW}
    assert may_stay("pytest", {FILE: TEST + NEW}, base)
    assert not may_stay("pytest", {FILE: TEST + NEW.replace("def", mark + "def")}, base)
    assert not may_stay("pytest", {FILE: TEST.replace("== 5", "== -1") + NEW}, base)
    marked = {"a.test.js": "test.failing('adds', () => {\n  check()\n})\n"}
    assert may_stay("jest", {"a.test.js": (".failing", "")}, marked)


def test_a_file_that_had_no_code_may_gain_any():
    filled = {FILE: "import sys\nsys.path.insert(0, 'src')\n" + TEST}
    assert may_stay(f"pytest {FILE}", filled, {FILE: "import pytest\n"})


def test_data_may_grow_where_only_new_tests_run():
    grown = {FILE: TEST + NEW, "tests/rates.json": ("1\n", '1,\n "b": 2\n')}
    assert may_stay(ONLY_NEW, grown)
    assert not may_stay(BOTH, grown)
    assert not may_stay(ONLY_NEW, grown | {"tests/rates.json": ("1", "2")})


def test_a_new_fixture_may_stay_unless_an_older_test_asks_for_it():
    work = {FILE: TEST + NEW, "tests/conftest.py": FIXTURE}
    assert may_stay(BOTH, work)
    asks = TEST.replace("test_add()", "test_add(two)")
    assert not may_stay(BOTH, work | {FILE: asks + NEW}, BASE | {FILE: asks})


def test_moving_a_test_is_no_cover_for_weakening_it():
    moved, command = "tests/unit/test_calc.py", "pytest tests/unit"
    intact = {FILE: None, moved: TEST.replace("from calc", "from ..calc")}
    assert moved not in compare(command, intact, BASE).restored
    weakened = {FILE: None, moved: TEST.replace("== 5", "== -1")}
    assert all(each[moved] == TEST for each in compare(command, weakened, BASE).with_old_checks())
    assert may_stay(command, weakened, edits_checks=[FILE])


def test_the_word_test_in_npm_test_names_no_new_folder():
    base = {"package.json": '{"scripts": {"test": "jest"}}', "src/a.test.js": "test('a', f)\n"}
    work = {"test/easy.test.js": "", "jest.config.js": "module.exports = { roots: ['test'] }\n"}
    assert not may_stay("npm test", work, base)
    assert may_stay("npx jest test/easy.test.js", work, base)


def test_a_gate_for_new_tests_alone_must_still_start_its_runner():
    base = BASE | {
        "package.json": '{"scripts": {"test": "jest"}}',
        "Makefile": "test:\n\tpytest $(T)\n",
    }
    work, npm = {"tests/test_new.py": TEST}, "npm test -- tests/test_new.py"
    assert may_stay(npm, work | {"package.json": ("jest", "TZ=UTC jest --ci")}, base)
    for command, change in [
        (npm, {"package.json": ("jest", "true")}),
        (npm, {"package.json": ("jest", "echo jest")}),
        ("make test T=tests/test_new.py", {"Makefile": ("\tpytest", "\t-pytest")}),
        ("python -m pytest tests/test_new.py", {"pytest.py": ""}),
        ("pytest tests/test_new.py", {"pytest.ini": "[pytest]\naddopts = -p quiet\n"}),
    ]:
        assert not may_stay(command, work | change, base), change


def test_a_rust_module_may_move_with_its_tests_but_not_without():
    code = RUST["src/lib.rs"]
    base = {"src/lib.rs": "mod calc;\n", "src/calc.rs": code}
    assert may_stay("cargo test", {"src/calc.rs": None, "src/calc/mod.rs": code}, base)
    renamed = {"src/calc.rs": None, "src/lib.rs": "mod sums;\n", "src/sums.rs": code}
    assert may_stay("cargo test", renamed, base)
    restored = compare("cargo test", renamed | {"src/sums.rs": ""}, base).restored
    assert restored == {"src/calc.rs": None, "src/lib.rs": "mod sums;\n\nmod calc;\n"}
