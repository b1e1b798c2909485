import os
import shutil
import sys

import pytest

from support.host import install_program, limit_path
from support.installing import do_the_main_job, installer_environment, man_page, put_on_path


def test_install_twice_with_the_demo_and_uninstall(source, repo, tmp_path):
    prefix = tmp_path / "my tools"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/other").write_text("the user's own")
    unusual = {"PYTHON": sys.executable, "PYTHONDONTWRITEBYTECODE": "1", "PIP_USER": "1"}

    def install(*flags):
        script = source.root / "install.sh"
        return repo.run(script, *flags, env=installer_environment(**unusual)).stdout

    first = install("--prefix", "../my tools", "--demo")
    assert "git dwp repair" in first
    assert f"{prefix}/bin is not on your PATH" in first
    put_on_path(prefix / "bin")
    assert "PATH" not in install(f"--prefix={prefix}/")
    assert list(prefix.glob("lib/git-dwp/lib/*/site-packages/dwp_git/cli/__pycache__/main.*.pyc"))
    links = [path for path in (prefix / "share").rglob("*") if path.is_symlink()]
    assert [link.exists() for link in links] == [True] * 4

    shutil.rmtree(source.root / "dwp_git")
    do_the_main_job(repo)
    page = man_page(repo)
    assert page is None or "GIT-DWP(1)" in page

    install("--uninstall", "--prefix", prefix)
    assert [path.name for path in prefix.rglob("*") if not path.is_dir()] == ["other"]
    assert "not installed" in install("--uninstall", "--prefix", prefix)


OLD_PYTHON = '[ "$1" = --version ] && echo Python 3.14.2'


@pytest.mark.parametrize(
    ("programs", "said"),
    [
        ({}, "git is not on PATH"),
        ({"git": "echo git version 2.38.5"}, "git version 2.38.5 is too old"),
        ({"git": "echo git version 2.9.0"}, "git version 2.9.0 is too old"),
        ({"git": "echo git version 2.100.0"}, "no Python was found"),
        ({"git": "echo git version 3.0.0", "python3": OLD_PYTHON}, "Python 3.14.2 is too old"),
        (
            {
                "git": "echo 'git version 2.39.5 (Apple Git-154)'",
                "python3": OLD_PYTHON,
                "python3.15": 'case "$*" in *ensurepip*) exit 1 ;; esac',
            },
            "python3.15 lacks its venv module",
        ),
    ],
)
def test_a_missing_prerequisite_is_named(source, home, programs, said):
    limit_path("dirname", "mkdir", "readlink")
    del os.environ["PYTHON"]
    for name, script in programs.items():
        install_program(name, script)
    done = source.run("./install.sh", expect=1)
    assert done.stderr.startswith(f"error: {said}")
    assert "hint: " in done.stderr
    assert not (home / ".local/bin").exists()


def test_another_installer_s_copy_is_left_alone(source, home):
    theirs = home / ".local/bin/git-dwp"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    assert "did not make it" in source.run("./install.sh", expect=1).stderr
    source.run("./install.sh", "--uninstall")
    assert theirs.read_text() == "theirs"


def test_a_folder_of_the_user_s_is_not_emptied_for_the_environment(source, home):
    theirs = home / ".local/lib/git-dwp/notes.txt"  # as where they cloned the source to
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    done = source.run("./install.sh", expect=1, env={"PIP_NO_INDEX": "1"})
    source.run("./install.sh", "--uninstall")
    assert theirs.read_text() == "theirs"
    assert "is no virtual environment" in done.stderr


@pytest.mark.parametrize("flags", [["--prefix"], ["--prefix", "--demo"], ["--prefix="], ["--dmeo"]])
def test_wrong_usage(source, flags):
    assert "hint: " in source.run("./install.sh", *flags, expect=2).stderr
