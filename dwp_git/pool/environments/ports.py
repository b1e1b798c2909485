"""Blocks of ten ports, so that checks which run side by side can each start their servers."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from random import sample

from dwp_git.errors import DwpError

_BLOCK = 10
# These lie below the ports that Linux and macOS give to outgoing connections.
FOR_CHECKS = range(20000, 26000, 2 * _BLOCK)
FOR_AGENTS = range(26000, 32000, 2 * _BLOCK)


@contextmanager
def reserved_ports(blocks: range) -> Iterator[int]:
    """Yields the first of ten free ports, which no other caller gets meanwhile, in any process.

    The reservation is a socket bound to the port after the block. Nothing listens on it, and the
    kernel frees it when we are killed.
    """
    for first in sample(blocks, len(blocks)):
        if reservation := _reserve(first):
            with reservation:
                yield first
            return
    raise DwpError(
        f"no ten ports in a row are free between {blocks.start} and {blocks.stop}",
        hint="stop what listens there, or let this command bind ports on 127.0.0.1",
    )


def _reserve(first: int) -> socket.socket | None:
    with suppress(OSError), ExitStack() as unless_free:
        reservation = unless_free.enter_context(socket.socket())
        reservation.bind(("127.0.0.1", first + _BLOCK))
        for port in range(first, first + _BLOCK):
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        unless_free.pop_all()
        return reservation
    return None
