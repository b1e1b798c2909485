"""The `git-dwp` executable."""

import gc
import os
import sys

# The verbs that wait for nothing so long as for the import of jsonschema.
_WRITES = "append cancel collect complete gate integrate launch run signoff start"


def _run(arguments: list[str]) -> int:
    from dwp_git.cli.main import run

    return run(arguments)


def main() -> None:
    # Importing allocates much and frees little, so collecting early only costs time.
    gc.set_threshold(500_000)
    arguments = sys.argv[1:]
    if set(_WRITES.split()).isdisjoint(arguments[:6]):
        code = _run(arguments)
    else:
        from dwp_git.validation import on_another_core

        with on_another_core():
            code = _run(arguments)
    # All output has been flushed; interpreter teardown would only add latency.
    os._exit(code)


if __name__ == "__main__":
    main()
