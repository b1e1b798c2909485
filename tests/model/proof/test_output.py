"""Reading a check's output: its last line, and whether it could start."""

import pytest

from dwp_git.model.proof.failure_causes import missing_program
from dwp_git.model.proof.last_line import last_line


@pytest.mark.parametrize(
    ("log", "line"),
    [
        (b".s\n\x1b[32m== 1 passed, 1 skipped ==\x1b[0m\r\n\n", "1 passed, 1 skipped"),
        (b"Tests:   2 passed, 2 total\nTime: 1 s\nRan all suites.\n", "Tests: 2 passed, 2 total"),
        (b"ok. 3 passed; 0 failed\nDoc-tests\nok. 0 passed; 0 failed\n", "ok. 3 passed; 0 failed"),
        (b"# pass 1\n# fail 0\n# skipped 2\n# duration_ms 5\n", "1 pass, 2 skipped"),
        (b"first\nlast \x07\xff\n", "last \ufffd"),
        (b"", ""),
    ],
)
def test_the_last_line_is_the_one_that_counts_tests(log, line):
    assert last_line(log) == line


@pytest.mark.parametrize(
    ("command", "code", "log", "missing"),
    [
        ("python -m pytest", 1, "/usr/bin/python3: No module named pytest", "pytest"),
        ("CI=1 frobnicate x", 127, "sh: 1: frobnicate: not found", "frobnicate"),
        ("pytest", 127, "sh: line 1: pytest: command not found", "pytest"),
        ("npm test", 127, "> jest\nsh: 1: jest: not found", "jest"),
        ("make", 2, "make: pytest: No such file or directory\nmake: *** Error 127", "pytest"),
        ("./check.sh", 126, "sh: 1: ./check.sh: Permission denied", "./check.sh"),
        ("cargo nextest run", 101, "error: no such command: `nextest`", "nextest"),
        ("python -m shop.cli", 1, "/usr/bin/python3: No module named shop.cli", None),
        ("pytest", 2, "E   ModuleNotFoundError: No module named 'pytest_mock'", None),
        ("sh src/app.sh", 127, "src/app.sh: 1: ehco: not found", None),
        ("pytest || true", 0, "sh: 1: pytest: not found", None),
    ],
)
def test_only_a_missing_tool_keeps_a_check_from_starting(command, code, log, missing):
    assert missing_program(command, code, f"{log}\n".encode()) == missing
