"""Runs one command, and writes its exit code, seconds and peak bytes to a file.

It is a small process of its own because a child starts out with its parent's peak memory.
"""

import os
import sys
import time

if __name__ == "__main__":
    answer, *command = sys.argv[1:]
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - began
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(answer, "w") as file:
        file.write(f"{os.waitstatus_to_exitcode(status)} {seconds} {peak}")
