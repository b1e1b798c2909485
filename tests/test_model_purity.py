"""What the import contracts in pyproject.toml cannot see: built-ins and the clock."""

import ast

from support.project import CHECKOUT

IMPURE = {"open", "print", "input", "now", "utcnow", "today"}


def test_the_model_calls_no_file_terminal_or_clock():
    modules = list((CHECKOUT / "dwp_git/model").rglob("*.py"))
    calls = [
        (module.name, node.lineno, ast.unparse(node.func).rpartition(".")[2])
        for module in modules
        for node in ast.walk(ast.parse(module.read_text()))
        if isinstance(node, ast.Call)
    ]
    assert calls
    assert [call for call in calls if call[2] in IMPURE] == []
