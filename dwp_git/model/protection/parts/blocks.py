"""Copying blocks in braces: Rust's inline tests, and the `test` settings of a Vite config."""

import re
from collections.abc import Collection

Span = tuple[int, int]

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_STRING = r'"(?:\\.|[^"\\])*"'
_RUST_TEXT = re.compile(
    rf"""{_COMMENT}|\bb?r(#*)".*?"\1|{_STRING}|'(?:\\[^\n][^'\n]*|[^'\\\n])'""", re.S
)
# A glob such as "src/**/*.ts" is in a string before it could open a comment.
_SCRIPT_TEXT = re.compile(rf"{_COMMENT}|{_STRING}|'(?:\\.|[^'\\\n])*'|`[^`]*`", re.S)
_ATTRIBUTES = re.compile(r"(?:#!?\[[^\]]*\]\s*)+")
_TEST_ATTRIBUTE = re.compile(
    r"#\[\s*(?:cfg\(\s*(?:all\(\s*)?test\b|(?:\w+::)*(?:rs)?test\s*[\](])"
    r"|#!\[\s*cfg\(\s*not\(\s*test\b"
)
_VITE_TEST = re.compile(r"\btest\s*:\s*(?=\{)")
_VITE_TEST_ELSEWHERE = re.compile(r"""[{,]\s*(["']test["']\s*:|test\s*([,}]|:\s*\w))""")
_PUNCTUATION = re.compile(r"[{}()\[\];]")


def _code_of(text: str, literals: re.Pattern[str]) -> str:
    """Returns the text with its strings and comments blanked out, and all else in its place."""
    return literals.sub(lambda found: " " * len(found[0]), text)


def _end_of_item(code: str, start: int) -> int:
    depth = 0
    for found in _PUNCTUATION.finditer(code, start):
        depth += (found[0] in "{([") - (found[0] in "})]")
        if depth < 0:
            return found.start()
        if depth == 0 and found[0] in "};":
            return found.end()
    raise ValueError("a block is not closed")


def rust_tests(text: str) -> list[Span]:
    """Returns where the outermost items are that only exist for tests, each with its attributes."""
    if "test" not in text:
        return []
    code = _code_of(text, _RUST_TEXT)
    spans: list[Span] = []
    for found in _ATTRIBUTES.finditer(code):
        marked = _TEST_ATTRIBUTE.search(found[0])
        if marked and not (spans and found.start() < spans[-1][1]):
            whole_file = marked[0].startswith("#!")
            end = found.end() if whole_file else _end_of_item(code, found.end())
            spans.append((found.start(), end))
    return spans


def rust_modules(text: str) -> set[str]:
    """Returns the modules that a file declares."""
    return set(re.findall(r"\bmod +(\w+) *[;{]", _code_of(text, _RUST_TEXT)))


def _replaced(text: str, spans: list[Span], pieces: list[str]) -> str:
    for (start, end), piece in reversed(list(zip(spans, pieces, strict=True))):
        text = text[:start] + piece + text[end:]
    return text


def splice_rust(base: str, source: str, keys: Collection[str]) -> str:
    mine, theirs = rust_tests(base), rust_tests(source)
    wanted = [source[start:end] for start, end in theirs]
    if [_depth(base, start) for start, _ in mine] == [_depth(source, start) for start, _ in theirs]:
        return _replaced(base, mine, wanted)
    # Only an item at the top level can be put elsewhere in its file.
    if any(_depth(source, start) for start, _ in theirs):
        return source
    return "\n".join([_replaced(base, mine, [""] * len(mine)), *wanted, ""])


def _depth(text: str, position: int) -> int:
    code = _code_of(text, _RUST_TEXT)[:position]
    return code.count("{") - code.count("}")


def _vite_tests(text: str) -> list[Span]:
    code = _code_of(text, _SCRIPT_TEXT)
    found = _VITE_TEST.search(code)
    return [(found.end(), _end_of_item(code, found.end()))] if found else []


def splice_vite(base: str, source: str, keys: Collection[str]) -> str:
    mine, wanted = _vite_tests(base), [source[start:end] for start, end in _vite_tests(source)]
    if (wanted and not mine) or any(map(_VITE_TEST_ELSEWHERE.search, (base, source))):
        return source
    return _replaced(base, mine, wanted or ["{}"] * len(mine))
