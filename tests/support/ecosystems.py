"""Small made-up projects of each ecosystem, and their dependencies, which need no network."""

import io
import json
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

from dwp_git.flows.checks.running import run_check
from dwp_git.flows.worktrees import clean_worktree
from support.checkouts import opened

SITE = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"

# A build backend that lives in the project, so that installers fetch none. Like a real one, it
# generates an ignored module, and "compiles" any C source into an ignored file beside it.
BACKEND = """\
import os, pathlib, tomllib, zipfile

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
    pathlib.Path("src/shop/_version.py").write_text("VERSION = 1\\n")
    for source in pathlib.Path("src/shop").glob("*.c"):
        source.with_suffix(".so").write_text(source.read_text())
    needs = "".join(f"Requires-Dist: {each}\\n" for each in project["dependencies"])
    metadata = "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n"
    info, name = "shop-1.dist-info", "shop-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        wheel.writestr("shop.pth", os.path.abspath("src") + "\\n")
        wheel.writestr(f"{info}/METADATA", metadata + needs)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\\nshop = shop:main\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""


def pyproject(*dependencies):
    return f"""\
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
name = "shop"
version = "1"
requires-python = ">=3.11"
dependencies = {json.dumps(dependencies)}
"""


def shop_module(answer):
    return f"import tax\nfrom shop import _version\ndef main(): print({answer!r})\n"


def write_python_project(project):
    project.write(".gitignore", "_version.py\n*.so\n__pycache__\n")
    project.write("backend.py", BACKEND)
    project.write("pyproject.toml", pyproject("tax"))
    project.write("src/shop/__init__.py", shop_module("first"))


def write_wheels(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        info = f"{name}-1.dist-info"
        with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", "RATE = 1\n")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            listed = [f"{name}.py", *(f"{info}/{each}" for each in ("METADATA", "WHEEL", "RECORD"))]
            wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in listed))


def empty_venv(path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", path], check=True)
    return Path(path)


def write_tarball(path, name):
    """An npm package with a module and a program, both of which give its name."""
    files = {
        "package.json": json.dumps({"name": name, "version": "1.0.0", "bin": "run.sh"}),
        "index.js": f"module.exports = {name!r}\n",
        "run.sh": f"#!/bin/sh\necho {name}\n",
    }
    with tarfile.open(path, "w:gz") as archive:
        for file, text in files.items():
            info = tarfile.TarInfo(f"package/{file}")
            info.size, info.mode = len(text), 0o755
            archive.addfile(info, io.BytesIO(text.encode()))
    return f"file:{path}"


def commit_aside(project, files):
    """Commits changes on top of `HEAD` without touching the checkout, as a candidate is made."""
    index = {"GIT_INDEX_FILE": str(project.root.parent / "aside-index")}
    project.git("read-tree", "HEAD", env=index)
    for path, content in files.items():
        blob = project.git("hash-object", "-w", "--stdin", stdin=content)
        project.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}", env=index)
    tree = project.git("write-tree", env=index)
    return project.git("commit-tree", "-p", "HEAD", "-m", "A candidate", tree)


def check(project, commit, command, *, expect=0, **options):
    """Runs a check as a new command would, and returns what it printed."""
    repo = opened(project)
    with clean_worktree(repo, commit, **options) as worktree:
        ran = run_check(repo, command, worktree.path, 120, worktree.env)
    assert ran.exit_code == expect, ran.log.decode()
    return ran.log.decode().strip()
