import os
import shutil

import pytest

from support.checkouts import contents, require
from support.ecosystems import (
    SITE,
    check,
    commit_aside,
    empty_venv,
    pyproject,
    shop_module,
    write_python_project,
    write_wheels,
)
from support.project import Project

SECOND = {"src/shop/__init__.py": shop_module("second")}


@pytest.fixture
def shop(repo, tmp_path, monkeypatch):
    """A project in the src layout, which nobody has installed yet."""
    require("uv")
    write_wheels(tmp_path / "wheels", "tax", "vat")
    for tool in ("PIP", "UV"):
        monkeypatch.setenv(f"{tool}_FIND_LINKS", str(tmp_path / "wheels"))
    for name in ("PIP_NO_INDEX", "PIP_DISABLE_PIP_VERSION_CHECK", "UV_OFFLINE"):
        monkeypatch.setenv(name, "1")
    repo.write("../home/.config/uv/uv.toml", "no-index = true\n")
    write_python_project(repo)
    repo.commit()
    return repo


def install(project, venv, *what):
    project.run("uv", "pip", "install", "--python", empty_venv(venv) / "bin/python", *what)
    return venv


def activate(monkeypatch, venv):
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    monkeypatch.setenv("PATH", f"{venv}/bin{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize("place", [".venv", "my env", "../outside"])
def test_scripts_and_imports_run_the_worktrees_code(shop, monkeypatch, place):
    venv = install(shop, (shop.root / place).resolve(), "-e", ".")
    if place == "../outside":
        activate(monkeypatch, venv)
        shop.git("config", "dwp.worktreeRoot", "../a pool")
    before = contents(venv)
    command = "shop; python -c 'import shop; shop.main()'; git status --porcelain"
    assert check(shop, commit_aside(shop, SECOND), command) == "second\nsecond"
    assert contents(venv) == before


def test_an_import_hook_of_a_flat_layout_finds_the_worktree(repo):
    repo.write("pyproject.toml", "")
    repo.write("flat/__init__.py", "print('first')")
    repo.commit()
    site = empty_venv(repo.root / ".venv") / SITE
    (site / "__editable__.flat.pth").write_text("import __editable___flat_finder\n")
    (site / "__editable___flat_finder.py").write_text(
        "import importlib.util as util, sys\n"
        "class Finder:\n"
        "    def find_spec(name, *rest):\n"
        f"        file = '{repo.root}/flat/__init__.py'\n"
        "        return util.spec_from_file_location(name, file) if name == 'flat' else None\n"
        "sys.meta_path.append(Finder)\n"
    )
    commit = commit_aside(repo, {"flat/__init__.py": "print('second')"})
    assert check(repo, commit, "cd / && python -c 'import flat'") == "second"


def test_a_linked_worktree_does_not_test_the_main_checkouts_code(shop, monkeypatch, tmp_path):
    activate(monkeypatch, install(shop, shop.root / ".venv", "-e", "."))
    shop.git("worktree", "add", "--quiet", tmp_path / "linked")
    linked = Project(tmp_path / "linked")
    assert check(linked, commit_aside(linked, SECOND), "shop") == "second"


def test_a_project_that_is_installed_as_a_copy_yields_to_the_worktree(shop):
    site = install(shop, shop.root / ".venv", "-e", ".") / SITE
    (site / "shop.pth").unlink()
    shutil.copytree(shop.root / "src/shop", site / "shop")
    origin = site / "shop-1.dist-info/direct_url.json"
    origin.write_text(origin.read_text().replace("true", "false"))
    assert check(shop, commit_aside(shop, SECOND), "shop") == "second"


def test_what_a_check_does_to_its_environment_reaches_no_other(shop):
    venv = install(shop, shop.root / ".venv", "-e", ".")
    before = contents(venv)
    vandal = f"echo RATE = 2 >.venv/{SITE}/tax.py; uv pip install vat -e .; rm .venv/bin/shop"
    check(shop, "HEAD", vandal)
    assert contents(venv) == before
    command = "shop; python -c 'import tax; print(tax.RATE)'; ! python -c 'import vat' 2>&-"
    assert check(shop, "HEAD", command, accepted=shop.git("rev-parse", "HEAD")) == "first\n1"


def test_an_uninstall_by_absolute_paths_stays_in_the_worktree(shop):
    venv = install(shop, shop.root / ".venv", "-e", ".")
    # Poetry lists the files of an editable install this way.
    record = venv / SITE / "shop-1.dist-info/RECORD"
    record.write_text(f"{venv}/{SITE}/shop.pth,,\n{record},,\n")
    before = contents(venv)
    remove = f"cut -d, -f1 .venv/{SITE}/shop-1.dist-info/RECORD | xargs rm"
    check(shop, "HEAD", f"{remove} && test ! -e .venv/{SITE}/shop.pth")
    assert contents(venv) == before


def test_pip_from_outside_installs_into_a_venv_that_has_none(shop):
    install(shop, shop.root / ".venv", "tax")
    # Were the shim missing, a dry run would leave this suite's own Python alone.
    assert "already satisfied: tax" in check(shop, "HEAD", "pip install --dry-run tax")


def test_uv_runs_without_a_registry_and_installs_what_a_commit_declares(shop, tmp_path):
    shop.run("uv", "sync")
    shop.commit()
    before = contents(shop.root / ".venv")
    swapped = commit_aside(shop, {"pyproject.toml": pyproject("vat")})
    check(shop, swapped, "python -c 'import vat' && ! python -c 'import tax'")
    shutil.rmtree(tmp_path / "wheels")
    shutil.rmtree(tmp_path / "home/.cache")
    linted = {"pyproject.toml": pyproject("tax") + "[tool.ruff]\nfix = true\n", **SECOND}
    assert check(shop, commit_aside(shop, linted), "uv run shop") == "second"
    assert contents(shop.root / ".venv") == before


def test_a_changed_native_source_is_built_again(shop):
    shop.write("src/shop/fast.c", "old")
    shop.commit()
    install(shop, shop.root / ".venv", "-e", ".")
    assert check(shop, "HEAD", "cat src/shop/fast.so") == "old"
    changed = commit_aside(shop, {"src/shop/fast.c": "new"})
    assert check(shop, changed, "cat src/shop/fast.so") == "new"


def test_pip_installs_a_new_requirement_for_the_worktree_alone(shop, monkeypatch):
    import pip

    venv = install(shop, shop.root / ".venv", "-e", ".")
    # This suite's own pip stands in for the venv's, which would take seconds to install.
    (venv / SITE / "pip").symlink_to(os.path.dirname(pip.__file__))
    (venv / SITE / f"pip-{pip.__version__}.dist-info").mkdir()
    before = contents(venv)
    commit = commit_aside(shop, {"requirements-dev.txt": "\ufeff# tools\r\nvat\r\n", **SECOND})
    installer = f"cat .venv/{SITE}/vat-1.dist-info/INSTALLER"
    assert check(shop, commit, f"shop; {installer}") == "second\npip"
    assert contents(venv) == before


def test_the_environment_that_poetry_keeps_elsewhere_is_found(shop, tmp_path, monkeypatch):
    venv = install(shop, tmp_path / "cache/shop-py3", "-e", ".")
    shop.write("poetry.lock", "")
    shop.commit()
    poetry = f'#!/bin/sh\n[ $1 = env ] && echo {venv} || echo $1 >>"$VIRTUAL_ENV/calls"\n'
    shop.write("../bin/poetry", poetry, 0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}")
    assert check(shop, commit_aside(shop, SECOND), "shop") == "second"
    added = commit_aside(shop, {"pyproject.toml": pyproject("tax", "vat")})
    assert check(shop, added, "cat .venv/calls") == "check\ninstall"
    assert not (venv / "calls").exists()
