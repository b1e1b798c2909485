"""Finding where a text quotes files, and putting a placeholder there.

Texts are compared word by word, so a quotation is found whatever surrounds it: a line number,
a diff's sign, a colour or quotation marks.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from dwp_git.model.paths.privacy import UNTRACKED_FILE

Words = tuple[bytes, ...]

# This many words in a row are a quotation. So is the whole of a shorter line.
_RUN = 4
# A line with fewer characters is too common within others, and counts only on a line of its own,
# or after a label such as grep's `file:3:`.
_DISTINCTIVE = 8
# A test runner prints a test's name or a value apart from its line. These tell them from prose.
_TERM = re.compile(rb"[^_]_+[^_]|\d|[a-z][A-Z]")
_SHORTEST_TERM = 5
# A terminal's colours and JSON's escapes would join the word that follows them.
_ESCAPES = re.compile(rb"\x1b\[[0-9;]*[a-zA-Z]|\\[nrt]")
_SEPARATORS = re.sub(rb"[^\w\n\x80-\xff]", b" ", bytes(range(256)))


def without_quotations(
    text: bytes,
    names: Iterable[Words],
    contents: Iterable[bytes],
    public_among: Callable[[set[bytes]], set[bytes]],
) -> bytes:
    """Returns `text` without the files' `names`, and without passages of their `contents`.

    Their identifiers and long numbers go too, less those that `public_among` finds elsewhere.
    """
    plain = _plain(text)
    words = plain.split()
    if not words:
        return text
    vocabulary, runs = set(words), cache(lambda length: set(_runs(words, length)))

    def present(passages: Iterable[Words]) -> set[Words]:
        possible = set(filter(vocabulary.issuperset, passages))
        return {each for each in possible if each and each in runs(len(each))}

    quoted, lone, shared = present(names), set(), set()
    for content in map(_plain, contents):
        if common := vocabulary.intersection(other_words := content.split()):
            shared |= common
            lines = map(tuple, map(bytes.split, content.split(b"\n")))
            short = present(line for line in lines if len(line) < _RUN)
            lone |= short
            quoted |= {line for line in short if len(b" ".join(line)) >= _DISTINCTIVE}
            quoted |= present(_runs(other_words, _RUN))
    terms = {word for word in shared if len(word) >= _SHORTEST_TERM and _TERM.search(word)}
    quoted |= {(term,) for term in terms - public_among(terms)}
    return _replaced(text, _spans(text, plain, quoted, lone)) if quoted or lone else text


def forms_of_name(name: str) -> set[Words]:
    """Returns the ways in which programs print one part of a path."""
    raw = name.encode(errors="surrogateescape")
    as_git_quotes = re.sub(rb"[\x80-\xff]", lambda byte: b"\\%o" % byte[0][0], raw)
    module = raw.rpartition(b".")[0]
    forms = (raw, as_git_quotes, module if len(module) >= _DISTINCTIVE else b"")
    return {tuple(_plain(form).split()) for form in forms}


def _plain(text: bytes) -> bytes:
    """Returns the text with a space for each byte that is neither of a word nor a newline."""
    return _ESCAPES.sub(lambda found: b" " * len(found[0]), text).translate(_SEPARATORS)


def _runs(words: Sequence[bytes], length: int) -> Iterator[Words]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def _spans(
    text: bytes, plain: bytes, quoted: set[Words], lone: set[Words]
) -> Iterator[tuple[int, int]]:
    """Yields, line by line, where each stretch of quoted words begins and ends."""
    words = plain.split()
    hidden = bytearray(len(words))
    for length in set(map(len, quoted)):
        for at, run in enumerate(_runs(words, length)):
            if run in quoted:
                hidden[at : at + length] = b"\1" * length
    first = 0
    for line in re.finditer(rb"\S.*", plain):
        own = tuple(line[0].split())
        flags = b"\1" * len(own) if own in lone else hidden[first : first + len(own)]
        first += len(own)
        label = text.rfind(b":", *line.span())
        if label >= 0 and (rest := tuple(plain[label : line.end()].split())) in lone:
            flags = flags[: -len(rest)] + b"\1" * len(rest)
        if any(flags):
            places = list(re.compile(rb"\S+").finditer(plain, *line.span()))
            for stretch in re.finditer(b"\1+", flags):
                yield places[stretch.start()].start(), places[stretch.end() - 1].end()


def _replaced(text: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    pieces, position = [], 0
    for start, end in spans:
        pieces.append(text[position:start])
        position = end
    return UNTRACKED_FILE.encode().join([*pieces, text[position:]])
