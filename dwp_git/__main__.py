"""The `git-dwp` executable."""

import gc
import os
import sys

# The verbs that record an event or two. Half of their time would go into importing jsonschema.
_QUICK_WRITES = frozenset(
    {"append", "cancel", "collect", "complete", "gate", "integrate", "launch", "signoff", "start"}
)


def _run(arguments: list[str]) -> int:
    from dwp_git.cli.main import run

    return run(arguments)


def main() -> None:
    # Importing allocates much and frees little, so collecting early only costs time.
    gc.set_threshold(500_000)
    arguments = sys.argv[1:]
    if _QUICK_WRITES.isdisjoint(arguments[:6]) or "run" in arguments:  # `run` has threads
        code = _run(arguments)
    else:
        from dwp_git.validation import on_another_core

        with on_another_core():
            code = _run(arguments)
    # All output has been flushed; interpreter teardown would only add latency.
    os._exit(code)


if __name__ == "__main__":
    main()
