"""A mapping for the parts of a cached state that grow with the journal."""

import pickle
from collections.abc import Iterator, Mapping, MutableMapping


class Packed[Value](MutableMapping[str, Value]):
    """Keeps each value pickled until it is asked for.

    A command uses a few of a plan's thousands of delegations, and then loads and saves only those.
    """

    _items: dict[str, Value | bytes]

    def __init__(self, items: Mapping[str, Value | bytes]):
        as_stored = items._items if isinstance(items, Packed) else items
        self._items = dict(as_stored)

    def __getitem__(self, key: str) -> Value:
        value = self._items[key]
        if not isinstance(value, bytes):
            return value
        # Kept, since the caller may change it.
        unpacked: Value = pickle.loads(value)
        self._items[key] = unpacked
        return unpacked

    def __setitem__(self, key: str, value: Value) -> None:
        self._items[key] = value

    def __delitem__(self, key: str) -> None:
        del self._items[key]

    def __contains__(self, key: object) -> bool:
        return key in self._items

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __reduce__(self) -> tuple[type, tuple[dict[str, bytes]]]:
        packed = {
            key: value if isinstance(value, bytes) else pickle.dumps(value)
            for key, value in self._items.items()
        }
        return Packed, (packed,)
