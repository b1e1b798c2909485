"""Config files, stand-in programs and the warnings that reading them gives."""

import json
import os
import shutil
from pathlib import Path

from dwp_git import notices


class Heard(notices.Listener):
    def __init__(self):
        self.warnings = []

    def warning(self, text):
        self.warnings.append(text)


def save_config(folder, content):
    """Writes `.dwp/config.json` below a repository or a home."""
    file = Path(folder, ".dwp", "config.json")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return file


def enabling(*keys, **fields):
    return {"addons": {key: {"enabled": True, **fields} for key in keys}}


def install_program(name, script):
    """Puts a shell script first on the sealed PATH; it logs its calls to `~/calls`."""
    folder = Path.home() / "bin"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >>"$HOME/calls"\n{script}\n')
    (folder / name).chmod(0o755)
    if not os.environ["PATH"].startswith(str(folder)):
        os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def calls():
    log = Path.home() / "calls"
    return log.read_text().splitlines() if log.exists() else []


def limit_path(*programs):
    """Leaves only these on the sealed PATH, so that none of the machine's addons is found."""
    folder = Path.home() / "system"
    folder.mkdir()
    for program in programs:
        (folder / program).symlink_to(shutil.which(program))
    os.environ["PATH"] = str(folder)
