"""Starting one of our own modules in a fresh Python."""

import os
import sys

import dwp_git

# Only the package itself is taken from the front of the path; nothing else there hides the library.
_PROGRAM = """\
import os, sys
sys.path.insert(0, sys.argv[1])
import dwp_git
sys.path.append(sys.path.pop(0))
from {module} import main
os._exit(main(*sys.argv[2:]) or 0)"""


def python_command(module: str, *arguments: str) -> list[str]:
    """Calls the module's `main`. With -I, no code comes from the current folder or PYTHONPATH."""
    installed_in = os.path.dirname(os.path.dirname(os.path.abspath(dwp_git.__file__)))
    program = _PROGRAM.format(module=module).replace("\n", "; ")
    return [sys.executable, "-I", "-c", program, installed_in, *arguments]
