"""The built packages work away from the checkout."""

import shutil
import sys

import click
import pytest

from dwp_git.cli.main import top_level
from support.installing import do_the_main_job, installer_environment, man_page, put_on_path


def leaves(context):
    if not isinstance(context.command, click.Group):
        yield context
        return
    for name in context.command.list_commands(context):
        yield from leaves(click.Context(context.command.get_command(context, name), context, name))


def require_whole_manual(page):
    if page is None:
        pytest.skip("man is not installed")
    page = " ".join(page.split())
    for context in leaves(click.Context(top_level, info_name="git dwp")):
        if context.command.hidden:
            continue
        options = [each for each in context.command.params if isinstance(each, click.Option)]
        shown = [name for option in options if not option.hidden for name in option.opts]
        examples = [" ".join(example.split()) for example in context.command.examples]
        assert [text for text in (*shown, *examples) if text not in page] == []


def test_the_wheel_built_from_the_sdist(source, repo, tmp_path):
    source.run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path)
    shutil.rmtree(source.root)
    [sdist] = tmp_path.glob("*.tar.gz")
    build = ("wheel", "--no-deps", "--no-cache-dir", "--wheel-dir", tmp_path, sdist)
    repo.run(sys.executable, "-m", "pip", *build, env=installer_environment())
    [wheel] = tmp_path.glob("*.whl")
    repo.run(sys.executable, "-m", "venv", tmp_path / "venv")
    repo.run(tmp_path / "venv/bin/pip", "install", wheel, env=installer_environment())
    put_on_path(tmp_path / "venv/bin")
    do_the_main_job(repo)
    require_whole_manual(man_page(repo))


def test_pipx_from_a_git_url(source, repo, tmp_path):
    source.git("init", "--quiet")
    source.commit()
    places = {
        "PIPX_HOME": str(tmp_path / "pipx"),
        "PIPX_BIN_DIR": str(tmp_path / "local/bin"),
        "PIPX_MAN_DIR": str(tmp_path / "local/share/man"),
        "XDG_DATA_HOME": str(tmp_path / "local/share"),
    }
    install = (sys.executable, "-m", "pipx", "install", f"git+{source.root.as_uri()}")
    repo.run(*install, env=installer_environment(**places))
    shutil.rmtree(source.root)
    put_on_path(tmp_path / "local/bin")
    do_the_main_job(repo)
    require_whole_manual(man_page(repo))
