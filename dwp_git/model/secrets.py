"""Finds the values that look secret, and hides them in text.

A hit in a prompt refuses a launch, so an ordinary value (`true`, a path, a word) is never a secret.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

MASK = "[masked]"

# A token starts a word, or follows an escape in JSON text or a terminal's colour code.
_BOUNDARY = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=[0-9\[]m))"
_KEY_BLOCK_START = "-----BEGIN "
# Keyed by a literal that each match starts with: a pattern is compiled only once that is seen.
_SHAPES = {
    "sk-": r"(?=[\w-]{0,200}?[A-Za-z0-9]{20})(?=[\w-]{0,200}?[0-9A-Z])[\w-]{20,4000}",
    "sk-ant-": r"[a-z]+\d\d-[\w-]{16,4000}",
    "sk_live_": r"[A-Za-z0-9]{16,255}",
    "rk_live_": r"[A-Za-z0-9]{16,255}",
    **{f"gh{kind}_": r"[A-Za-z0-9]{30,255}" for kind in "pousr"},
    "github_pat_": r"\w{30,255}",
    "glpat-": r"[\w-]{20,255}",
    "xox": r"[abeprs]-\d[A-Za-z0-9-]{16,255}",
    "AKIA": r"[A-Z0-9]{16}(?![A-Za-z0-9])",
    "ASIA": r"[A-Z0-9]{16}(?![A-Za-z0-9])",
    "AIza": r"[\w-]{35}",
    "npm_": r"[A-Za-z0-9]{36}",
    "pypi-AgE": r"[\w-]{40,4000}",
    "hf_": r"[A-Za-z0-9]{34,255}",
    "eyJ": r"[\w-]{8,1000}\.eyJ[\w-]{8,6000}\.[\w-]{16,1000}",
    _KEY_BLOCK_START: r"[A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:[\w\s+/=\\:,]|-\b){40,8000}(?:-----END [A-Z ]{1,40}-----)?",
}
_LONGEST_SHAPE = 8200

_SECRET_NAME = (
    r"(?:TOKEN|SECRETS?|PASS(?:WORD|WD|PHRASE)|(?:^|_|SSH)PASS|_PWD?|(?:^|_)PAT|CREDENTIALS?"
    r"|(?:API|ACCESS|PRIVATE|SIGNING|ENCRYPTION|MASTER|LICENSE)_?KEY)(?:_|\d*$)"
)
# SORT_KEY and AUTH_SCHEME are as common as STRIPE_KEY, so here the value must look the part too.
_DOUBTFUL_NAME = r"(?:^|_)(?:KEYS?|AUTH|AUTHORIZATION|COOKIE|SALT|DSN|WEBHOOK)(?:_|\d*$)"
_DESCRIBING_NAME = (
    r"^GIT_CONFIG_KEY_|_(?:FILE|PATH|DIR|SOCK|NAME|USER|USERNAME|TYPE|MODE|METHOD|PROVIDER|BACKEND"
    r"|HELPER|STORE|COMMAND|CMD|HEADER|PREFIX|HOST|ENDPOINT|TTL|EXPIRY|LIMIT|LENGTH|ALGORITHM)$"
)
# A short word or number, a reference to a variable, or a longer word that settings often hold.
_ORDINARY = (
    r"[A-Z]?[a-z]{1,8}|[A-Z]{1,8}|[\d.]{1,8}|\$\{\w+\}|\$[A-Z_]+|<[\w -]+>|(?i:anonymous|automatic"
    r"|development|environment|localhost|placeholder|postgresql|production|undefined|unlimited)"
)
_CARRIED = (
    r"://[^\s/:@]*:([^\s/@]+)@|://([^\s/:@]{20,})@|\b(?:[Bb]earer|[Bb]asic) ([\w+/=.-]{16,})"
    r"""|[;?&] ?(?i:password|pwd|accountkey|sharedaccesskey)=([^\s;&"']+)"""
)
_ASSIGNMENT = (
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[=:][ \t]*+"""
    r"""(?:"((?:[^"\\]|\\.){0,8000})"|'([^']{0,8000}+)'|([^\s"'{\[(]++)(?![{\[(]))"""
)
_UNQUOTED = r"""(?m)^(?:export )?(\w++)[ \t]*+=[ \t]*+([^\s"'].*)"""
# Such as the project's name, which is many a local database's password.
_PLAIN_WORDS = r"(?=.{1,19}$)[a-z]++\d?(?:[-_./](?:[a-z]++\d?|\d\d?)){0,2}"


class Masker:
    """Hides the given values, as they are and as JSON escapes them, and well-known token shapes."""

    def __init__(self, values: Iterable[str]):
        self.values = list(values)
        self._forms = {form for value in self.values for form in _forms_of(value) if form}
        self.reach = max([_LONGEST_SHAPE, *map(len, self._forms)])

    def finds(self, text: str) -> bool:
        return any(self._spans(text))

    def mask(self, text: str, *, start: int = 0) -> str:
        """Returns `text` from `start` on, masked.

        A secret that begins before `start` is left out.
        """
        pieces, position = [], start
        for begin, end in sorted(self._spans(text)):
            if begin >= position:
                pieces += [text[position:begin], MASK]
            position = max(position, end)
        return "".join([*pieces, text[position:]])

    def settled(self, text: str) -> int:
        """Returns how much of a stream's `text` can be masked now, whatever comes next."""
        window = max(0, len(text) - self.reach)
        cut = min([max(window, text.rfind("\n") + 1), *self._unfinished(text, window)])
        nearby = max(0, cut - 2 * self.reach)
        for start, end in sorted(self._spans(text[nearby:]), reverse=True):
            if start < cut - nearby < end:
                cut = nearby + start
        return cut

    def _unfinished(self, text: str, window: int) -> Iterator[int]:
        """Yields where a secret of several lines may have begun."""
        block = text.rfind(_KEY_BLOCK_START, window)
        if block >= 0 and not re.search(r"-----END .*\n", text[block:]):
            yield block
        for form in self._forms:
            first_line, newline, _ = form.partition("\n")
            if newline:
                starts = _occurrences(first_line + newline, text, window)
                yield from (start for start in starts if form.startswith(text[start:]))

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for form in self._forms:
            yield from ((start, start + len(form)) for start in _occurrences(form, text))
        for lead, rest in _SHAPES.items():
            if lead in text:
                # The literal comes first, as only then does the engine skip ahead to it.
                starts_word = "" if lead == _KEY_BLOCK_START else f"(?<={_BOUNDARY}{lead})"
                matches = re.finditer(lead + starts_word + rest, text, re.ASCII)
                yield from (match.span() for match in matches)


def _occurrences(part: str, text: str, start: int = 0) -> Iterator[int]:
    while (start := text.find(part, start)) >= 0:
        yield start
        start += len(part)


def _forms_of(value: str) -> set[str]:
    forms = {value}
    if "\n" in value:
        forms |= {line for line in value.split() if _is_opaque(line)}
    for _ in range(2):  # an agent's JSON events often quote a tool's JSON output
        forms |= {json.dumps(f, ensure_ascii=only)[1:-1] for f in forms for only in (True, False)}
    return forms | {form.replace("/", "\\/") for form in forms}


def secrets_in_environment(environment: Mapping[str, str]) -> set[str]:
    return {secret for name, value in environment.items() for secret in _secrets_of(name, value)}


def secrets_in_file(text: str) -> set[str]:
    """Returns the secrets in an untracked file: dotenv, JSON, YAML, INI or a bare key."""
    found = set(_carried_by(text))
    for name, *values in re.findall(_ASSIGNMENT, text):
        value = "".join(values)
        if _is_opaque(value):
            found.add(value)
        found.update(_secrets_of(name, value))
        if "\\" in value:
            found.update(_secrets_of(name, re.sub(r'\\(["\\/])', r"\1", value)))
    return found | {line for line in map(str.strip, text.splitlines()) if _is_opaque(line)}


def is_dotenv(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith(".env") or name.endswith(".env") or name == ".dev.vars"


def secrets_in_dotenv(text: str) -> set[str]:
    """Returns the secrets in a dotenv file.

    An unquoted value is the rest of its line, and a few plain words are taken for a setting.
    """
    found = secrets_in_file(text)
    for name, value in re.findall(_UNQUOTED, text):
        found.update(_secrets_of(name, value.partition(" #")[0]))
    return {value for value in found if not re.fullmatch(_PLAIN_WORDS, value)}


def _secrets_of(name: str, value: str) -> Iterator[str]:
    value = value.strip()
    if len(value) < 6:
        return
    yield from _carried_by(value)
    if not name.isupper():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).upper()
    named = re.search(_SECRET_NAME, name)
    if not (named or re.search(_DOUBTFUL_NAME, name)) or re.search(_DESCRIBING_NAME, name):
        return
    if "://" in value:
        if any(map(_is_opaque, re.split(r"[/?&=]", value))):
            yield value
    elif not _is_ordinary(value) and (named or _is_more_than_words(value)):
        yield value


def _carried_by(text: str) -> Iterator[str]:
    """Passwords in URLs and connection strings, and what an Authorization header holds."""
    lower = text.lower()
    if any(cue in lower for cue in ("@", "bearer ", "basic ", "password=", "pwd=", "key=")):
        values = ("".join(groups) for groups in re.findall(_CARRIED, text))
        yield from (value for value in values if len(value) >= 6 and not _is_ordinary(value))


def _is_ordinary(value: str) -> bool:
    return bool(re.fullmatch(_ORDINARY, value)) or _is_path(value)


def _is_path(value: str) -> bool:
    # One base64 key in 64 starts with a slash.
    is_base64 = re.fullmatch(r"[A-Za-z0-9+/=]{24,}", value) and (
        sum(map(str.isupper, value)) * 5 > len(value)
    )
    return value.startswith(("/", "~/", "./", "../")) and not is_base64


def _is_more_than_words(value: str) -> bool:
    has_digit = any(map(str.isdigit, value))
    return len(value) >= 20 or (len(value) >= 10 and has_digit)


def _is_opaque(value: str) -> bool:
    """Looks generated, whatever it is called."""
    return bool(
        re.fullmatch(r"[\w+/-]{20,}={0,2}", value, re.ASCII)
        and len(re.findall(r"[A-Za-z]\d", value)) >= 3
        and re.search(r"[A-Za-z0-9]{12}", value)
        and not _is_path(value)
    )
