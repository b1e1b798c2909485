"""The `git-dwp` executable."""

import gc
import os
import sys

lazy from dwp_git.cli.main import run


def main() -> None:
    # Importing allocates much and frees little, so collecting early only costs time.
    gc.set_threshold(500_000)
    # `run` has flushed all output, and tearing the interpreter down would only make the user wait.
    os._exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
