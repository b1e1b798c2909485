"""Reading Python's test files by their syntax, so that layout and comments mean nothing."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef
_Import = ast.Import | ast.ImportFrom
# Defining one of these changes how the tests beside it run.
_SPECIAL = re.compile(r"pytest_\w+|pytestmark|collect_ignore\w*|load_tests|__\w+__")
_RUNS_A_TEST_CASE = frozenset({"run", "fail", "failureException", "_callTestMethod"})
_REACHES_OUT = re.compile(r"autouse|fixture\(.*\bname=")
_DEEPEST = 100
_SET_UP = re.compile(r"(?i:set_?up|tear_?down)\w*")
_MEDDLES = re.compile(r"skip|xfail|patch|setattr|self\.(assert|fail)\w* =", re.I)
_LIST_OF_CASES = re.compile(r"[\w.]*(parametrize|expand)\(|(?i:\w*(cases|examples|tests) =)")


def parsed(text: str) -> ast.Module | None:
    """Returns the syntax tree, or None if the text is not Python or is nested too deeply."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text.removeprefix("\ufeff"))
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
    level: list[ast.AST] = [module]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return None if level else module


def _imports(module: ast.Module) -> dict[str, str]:
    """Returns the source of each name that the module's own scope imports, as it is in the end."""
    sources = {}
    for node in _outside_definitions(module):
        for alias in node.names if isinstance(node, _Import) else ():
            package = getattr(node, "module", None)
            name = alias.asname or alias.name.partition(".")[0]
            sources[name] = f"{package}.{alias.name}" if package else alias.name.partition(".")[0]
            if name == "*":
                sources[f"* of {package}"] = sources[name]
    return sources


def _outside_definitions(node: ast.AST) -> Iterator[ast.AST]:
    """Yields what runs as soon as the module is imported, other than the bodies of classes."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, _Definition):
            yield from _outside_definitions(child)


def patches_for_good(module: ast.Module) -> bool:
    """Returns whether a module replaces a part of another in a way that outlasts its own tests."""
    nodes = list(ast.walk(module))
    imported = {
        alias.asname or alias.name.partition(".")[0]
        for node in nodes
        for alias in (node.names if isinstance(node, _Import) else ())
    }
    functions = {node.name for node in nodes if isinstance(node, _Function)}
    at_import = set(_outside_definitions(module))
    for node in nodes:
        if isinstance(node, ast.Call) and node in at_import:
            if re.fullmatch(r".*\bpatch\b.*\.start|.*\bsetattr", ast.unparse(node.func)):
                return True
        elif isinstance(node, ast.Assign):
            targets = (each for each in node.targets if isinstance(each, ast.Attribute))
            owners = {ast.unparse(each).partition(".")[0] for each in targets} & imported
            is_code = isinstance(node.value, ast.Lambda) or ast.unparse(node.value) in functions
            if owners and (node in at_import or is_code):
                return True
    return False


def only_adds(old: ast.Module, new: ast.Module, *, moved: bool, alone: bool) -> bool:
    """Returns whether every test of `old` is in `new`, at least as strict and with nothing muted.

    A file that has `moved` may import from elsewhere. Where new tests run `alone`, an older one may
    take another name, and a file with no code may gain any.
    """
    before, after = _imports(old), _imports(new)
    used = {*_names_in_scope(old), *filter(_SPECIAL.fullmatch, after.keys() - before.keys())}
    rebinds = any(before.get(name) != after.get(name) for name in (*used, "*"))
    if (rebinds and not moved) or patches_for_good(new) > patches_for_good(old):
        return False
    is_a_stub = all(isinstance(each, _Import) for each in _statements(old.body))
    return (is_a_stub and alone) or _Growth(used, alone).of_scope(old.body, new.body)


def _names_in_scope(scope: ast.AST) -> set[str]:
    """Returns the names whose meaning a new definition in a module or a class could change."""
    names = {node.arg for node in ast.walk(scope) if isinstance(node, ast.arg)}  # fixtures
    for statement in ast.iter_child_nodes(scope):
        nodes = list(ast.walk(statement))
        plain = [node for node in nodes if isinstance(node, ast.Name)]
        if isinstance(statement, _Definition):
            names.add(statement.name)
        if isinstance(scope, ast.ClassDef):
            names.update(_RUNS_A_TEST_CASE, (n.attr for n in nodes if isinstance(n, ast.Attribute)))
        local = {node.id for node in plain if isinstance(node.ctx, ast.Store)}
        names.update(
            {node.id for node in plain} - (local if isinstance(statement, _Function) else set())
        )
    return names


def _statements(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    """Returns the statements other than docstrings."""
    return [
        each
        for each in body
        if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
    ]


def _same(one: object, other: object, lists_may_grow: bool = False) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(
            _same(*pair, lists_may_grow) for pair in zip(one, other, strict=True)
        )
    if not isinstance(one, ast.AST):
        return one == other
    if lists_may_grow and isinstance(one, ast.List) and isinstance(other, ast.List):
        return set(map(ast.dump, one.elts)) <= set(map(ast.dump, other.elts))
    return all(_same(value, getattr(other, name), lists_may_grow) for name, value in _fields(one))


def _fields(node: ast.AST) -> Iterator[tuple[str, object]]:
    return (each for each in ast.iter_fields(node) if each[0] not in ("kind", "type_comment"))


def _same_or_more_cases(one: ast.AST, other: ast.AST) -> bool:
    return _same(one, other, bool(_LIST_OF_CASES.match(ast.unparse(one))))


class _Growth(NamedTuple):
    """Decides whether a module or a class has only gained tests and harmless definitions."""

    used: set[str]  # by the old module or class
    renames: bool

    def of_scope(self, old: Sequence[ast.stmt], new: Sequence[ast.stmt]) -> bool:
        """Compares the bodies of two modules or of two classes."""
        before, added = (
            [each for each in _statements(body) if not isinstance(each, _Import | ast.Pass)]
            for body in (old, new)
        )
        for statement in before:
            kept = next((each for each in added if self._keeps(statement, each)), None)
            if kept is None:
                return False
            added.remove(kept)
        beside = {each.name for each in before if isinstance(each, _Definition)}
        return all(self._is_harmless(each, beside) for each in added)

    def _keeps(self, old: ast.stmt, new: ast.stmt) -> bool:
        """Returns whether `new` is the statement `old`, at most with more cases or assertions."""
        if not (isinstance(old, _Definition) and isinstance(new, _Definition)):
            return _same_or_more_cases(old, new)
        is_test = old.name.startswith("test") and new.name.startswith("test")
        renamed = self.renames and is_test and new.name not in self.used
        decorators = old.decorator_list, new.decorator_list
        if not (
            (old.name == new.name or renamed)
            and type(old) is type(new)
            and len(decorators[0]) == len(decorators[1])
            and all(map(_same_or_more_cases, *decorators, strict=True))
        ):
            return False
        if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
            inner = self._replace(used=_names_in_scope(old))
            return _same(old.bases, new.bases) and inner.of_scope(old.body, new.body)
        before, after = _statements(old.body), _statements(new.body)
        # What follows a test's last line runs only once all that it asserted has held.
        kept = after[: len(before)] if is_test else after
        return _same(getattr(old, "args", None), getattr(new, "args", None)) and _same(before, kept)

    def _is_harmless(self, added: ast.stmt, beside: set[str]) -> bool:
        """Returns whether a new statement leaves alone the older definitions `beside` it."""
        text = ast.unparse(added)
        if isinstance(added, _Definition):
            if _REACHES_OUT.search("\n".join(map(ast.unparse, added.decorator_list))) or any(
                isinstance(each, ast.Global) and self.used.intersection(each.names)
                for each in ast.walk(added)
            ):
                return False
            if _SET_UP.fullmatch(added.name):
                return added.name not in beside and not _MEDDLES.search(text)
            is_test = added.name.startswith("test")
            return added.name not in beside if is_test else self._is_free(added.name)
        if isinstance(added, ast.Assign | ast.AnnAssign):
            targets = added.targets if isinstance(added, ast.Assign) else [added.target]
            owners = (ast.unparse(each).partition(".")[0] for each in targets)
            return "importorskip" not in text and all(map(self._is_free, owners))
        if isinstance(added, ast.If) and ast.unparse(added.test) == "__name__ == '__main__'":
            return "__name__" not in self.used
        if isinstance(added, ast.If | ast.Try):  # as around an import that may fail
            inner = (each for each in ast.walk(added) if isinstance(each, ast.stmt))
            return all(each is added or self._is_harmless(each, beside) for each in inner)
        return isinstance(added, _Import | ast.Pass | ast.Assert)

    def _is_free(self, name: str) -> bool:
        return name.isidentifier() and not (name in self.used or _SPECIAL.fullmatch(name))
