"""Files of which only a part belongs to a check, such as the `test` script of package.json."""

import posixpath
from collections.abc import Callable, Collection

from dwp_git.model.protection.parts import blocks, makefile, settings

Splice = Callable[[str, str, Collection[str]], str]

_BY_SUFFIX: dict[str, Splice] = {
    "json": settings.splice_json,
    "toml": settings.splice_toml,
    "cfg": settings.splice_ini,
    "ini": settings.splice_ini,
    "npmrc": settings.splice_lines,
    "rs": blocks.splice_rust,
    **dict.fromkeys(("js", "mjs", "cjs", "ts", "mts", "cts"), blocks.splice_vite),
}


def splice(path: str, base: str, source: str, keys: Collection[str]) -> str:
    """Returns `base` with the parts that `keys` name as they are in `source`.

    That is `base` itself where those parts agree, and all of `source` where either cannot be read.
    """
    suffix = posixpath.basename(path).rpartition(".")[2]
    plain_base, plain_source = (
        text.removeprefix("\ufeff").replace("\r\n", "\n") for text in (base, source)
    )
    try:
        spliced = _BY_SUFFIX.get(suffix, makefile.splice)(plain_base, plain_source, keys)
    except ValueError, RecursionError:
        return source
    return base if spliced == plain_base else spliced
