"""What holds in every ecosystem: `dwp.setup`, the store, variables, ports, agents and hooks."""

import os
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dwp_git.cli.render.run.board import Board
from dwp_git.errors import DelegationRefused
from dwp_git.flows.activity import activity, current_activities
from dwp_git.flows.worktrees import (
    SetupFailed,
    agents_worktree,
    check_variables,
    clean_worktree,
    commit_with_hooks,
    install_advice,
)
from dwp_git.pool.environments import ports, setup_watch
from dwp_git.pool.environments.access_times import notes_reads
from dwp_git.pool.saving import lay_over
from support.checkouts import Delegate, contents, opened, set_up
from support.ecosystems import check, commit_aside, empty_venv

# It installs whatever the manifest says, and counts its runs.
SETUP = "echo >>~/runs; mkdir -p deps; cp Gemfile deps/got; pwd >deps/place; sh install.sh"


@pytest.fixture
def gems(repo):
    repo.write("Gemfile", "one")
    repo.write("install.sh", ". ./lib.sh")
    repo.write("lib.sh", "")
    repo.write(".gitignore", "deps\ndist\n")
    repo.commit()
    repo.git("config", "dwp.setup", SETUP)
    return repo


@pytest.fixture
def web(repo):
    """A JavaScript project whose user has installed one package, and ignores nothing."""
    repo.write("package.json", '{"dependencies": {"tool": "1"}}')
    repo.commit()
    repo.write("node_modules/tool/index.js", "tool")
    repo.write("node_modules/.vite/results.json", "of the checkout's code")
    return repo


def runs():
    return len(Path("~/runs").expanduser().read_text())


def test_setup_runs_once_for_each_state_of_the_manifests_and_its_script(gems):
    commits = [commit_aside(gems, {"src/app.txt": str(number)}) for number in range(3)]
    repo = opened(gems)

    def installed(commit):
        with clean_worktree(repo, commit) as worktree:
            assert Path(worktree.path, "deps/place").read_text() == f"{worktree.path}\n"
            return Path(worktree.path, "deps/got").read_text()

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(installed, commits)) == ["one"] * 3
    assert runs() == 1
    assert installed(commit_aside(gems, {"Gemfile": "two"})) == "two"
    assert installed(commit_aside(gems, {"install.sh": ""})) == "one"
    assert (check(gems, "HEAD", "cat deps/got"), runs()) == ("one", 3)


def test_what_a_rejected_try_installed_serves_no_other(gems):
    rejected = commit_aside(gems, {"Gemfile": "two", "lib.sh": "touch deps/cheat"})
    check(gems, rejected, "test -e deps/cheat")
    accepted = commit_aside(gems, {"Gemfile": "two"})
    check(gems, accepted, "test ! -e deps/cheat")
    gems.git("merge", "--quiet", accepted)
    check(gems, commit_aside(gems, {"src/app.txt": "later"}), "grep two deps/got")
    assert runs() == 2


# Whether a manifest is known, the command, and whether it runs again for a change to the README
# and for a new source.
SETUPS = [
    (False, "mkdir made; cp src/app.txt made", False, False),
    (True, "mkdir made; cat src/* >made/app.txt", False, True),
    (True, "mkdir -p deps/shop; cp src/* deps/shop", False, True),
    (False, "mkdir made; git show HEAD:src/app.txt >made/app.txt", True, True),
    (True, "mkdir dist; cp src/app.txt dist", True, True),
]


@pytest.mark.parametrize(("has_manifest", "setup", "for_readme", "for_new_source"), SETUPS)
def test_setup_runs_again_only_if_what_it_needs_has_changed(
    repo, has_manifest, setup, for_readme, for_new_source
):
    if not notes_reads(str(repo.write("Gemfile" if has_manifest else "unknown", "one"))):
        pytest.skip("this file system has no access times")
    repo.commit()
    repo.git("config", "dwp.setup", f"echo >>~/runs; {setup}")
    made = "cat $(find . -name app.txt ! -path './src/*')"

    def runs_again(files, expected="app"):
        before, commit = runs(), commit_aside(repo, files)
        assert [check(repo, commit, made) for _ in range(2)] == [expected] * 2
        return runs() - before

    assert (check(repo, "HEAD", made), runs()) == ("app", 1)
    assert runs_again({"src/app.txt": "changed"}, "changed") == 1
    assert runs_again({"README.md": "More."}) == for_readme
    assert runs_again({"src/new.txt": ""}) == for_new_source


def test_an_installer_may_read_the_readme_and_ask_git_for_the_version(gems):
    gems.write(".version", "1")
    gems.commit()
    looks = "ls -R; cat READM?.md; git describe --always --dirty"
    gems.git("config", "dwp.setup", f"echo >>~/runs; mkdir deps; cat .v?rsion >deps/got; {looks}")
    for path in ("src/app.txt", "README.md", "src/new.txt"):
        check(gems, commit_aside(gems, {path: "changed"}), "grep 1 deps/got")
    assert runs() == 1
    if notes_reads(str(gems.root / ".version")):
        check(gems, commit_aside(gems, {".version": "2"}), "grep 2 deps/got")


def test_without_access_times_what_setup_makes_is_one_trees(gems, monkeypatch):
    monkeypatch.setattr(setup_watch, "notes_reads", lambda _: False)
    monkeypatch.setattr(setup_watch, "was_read", lambda _: False)
    gems.git("config", "dwp.setup", "cp src/app.txt made")
    assert check(gems, commit_aside(gems, {"src/app.txt": "changed"}), "cat made") == "changed"


@pytest.mark.parametrize(
    ("setup", "shown"),
    [
        ("echo $PWD >~/last", "cat ~/last"),
        ("printf '\\0%s' $PWD >program", "tr -d '\\0' <program"),
        ("basename $PWD >name", "echo ${PWD%/*}/$(cat name)"),
        ("touch made; echo $PWD >>.env; echo >>README.md", "git diff --exit-code && cat .env"),
    ],
)
def test_setup_runs_in_every_worktree_if_no_copy_can_stand_in(repo, setup, shown):
    repo.write(".git/info/exclude", ".env\n")
    repo.write(".worktreeinclude", ".env\n")
    repo.write(".env", "")
    repo.git("config", "dwp.setup", setup)
    with clean_worktree(opened(repo), "HEAD"):
        assert len(set(check(repo, "HEAD", f"pwd; {shown}").split())) == 1


def test_launches_from_an_untidy_checkout_share_one_setup(gems):
    set_up(gems)
    for text in ("one", "two"):
        gems.write("notes", text)
        gems.delegate("work", "cp deps/got src/got")
    assert runs() == 1


def test_a_failed_install_is_blamed_on_the_commit_only_if_that_changed_a_manifest(gems):
    gems.git("config", "dwp.setup", "grep one Gemfile || { echo no such gem; exit 3; }")
    with pytest.raises(SetupFailed, match=r"dwp\.setup exited 3: no such gem") as failure:
        check(gems, commit_aside(gems, {"Gemfile": "typo"}), "true")
    assert failure.value.blames_commit
    gems.git("config", "dwp.setup", "sleep 600")
    with pytest.raises(SetupFailed, match=r"took more than 0\.1 s") as failure:
        check(gems, commit_aside(gems, {"src/app.txt": ""}), "true", timeout=0.1)
    assert not failure.value.blames_commit


def test_an_agent_can_start_on_a_try_whose_manifest_does_not_install(gems):
    gems.git("config", "dwp.setup", f"grep one Gemfile && {{ {SETUP}; }}")
    tree = gems.git("rev-parse", commit_aside(gems, {"Gemfile": "typo"}) + "^{tree}")
    agent, repo = Delegate(gems), opened(gems)
    lay_over(repo, str(agent.root), agent.base, tree)
    agents_worktree(repo, str(agent.root), agent.base, tree, task="work", timeout=60)
    assert (agent.read("Gemfile"), agent.read("deps/got")) == ("typo", "one")


@pytest.mark.parametrize(
    "damage",
    [
        "f=node_modules/tool/index.js; cp -p $f was; printf evil >$f; touch -r was $f",
        "touch node_modules/tool/extra; chmod 0 node_modules/tool",
        "rm -r node_modules",
        "rm -r node_modules; ln -s {checkout}/node_modules .",
        "rm -r node_modules/tool; ln -s {checkout}/node_modules/tool node_modules",
        "rm -r node_modules ../dwp-dependencies/files",
    ],
)
def test_the_next_check_finds_the_dependencies_as_the_user_has_them(web, damage):
    before = contents(web.root)
    check(web, "HEAD", damage.format(checkout=web.root))
    listing = "git status --porcelain; find node_modules -type f; cat node_modules/tool/*"
    head = web.git("rev-parse", "HEAD")
    assert check(web, head, listing, accepted=head) == "node_modules/tool/index.js\ntool"
    assert contents(web.root) == before


def test_a_large_library_is_shared_and_a_write_to_it_is_undone(web):
    library = web.write("node_modules/tool/big.so", bytes(5 << 20))
    check(web, "HEAD", "find node_modules -name big.so -links 2 | grep .")
    check(web, "HEAD", "printf x | dd conv=notrunc of=node_modules/tool/big.so")
    check(web, "HEAD", f"cmp node_modules/tool/big.so {library}")
    assert library.read_bytes() == bytes(5 << 20)


def test_what_the_user_installs_later_reaches_worktrees_and_old_copies_go(web):
    for version in range(10):
        web.write("node_modules/tool/index.js", f"version {version}")
        with clean_worktree(opened(web), "HEAD") as worktree:
            got = Path(worktree.path, "node_modules/tool/index.js").read_text()
        assert got == f"version {version}"
    assert len(os.listdir(f"{web.root}.dwp/dwp-dependencies/files")) == 8
    web.dwp("clean")
    assert not os.path.exists(f"{web.root}.dwp")


def test_a_dependency_that_landed_is_installed_until_the_user_has_it(web, tmp_path, monkeypatch):
    web.write("../bin/npm", "#!/bin/sh\necho by npm >node_modules/extra\n", 0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}")
    before = web.git("rev-parse", "HEAD")
    check(web, before, "test ! -e node_modules/extra")
    scripts = '\ufeff{"scripts": {"test": "true"},\r\n"dependencies": {"tool": "1"}}'
    unchanged = commit_aside(web, {"package.json": scripts})
    check(web, unchanged, "test ! -e node_modules/extra")
    assert install_advice(opened(web), before, unchanged) == []

    after = commit_aside(web, {"package.json": '{"dependencies": {"tool": "1", "extra": "1"}}'})
    web.git("merge", "--quiet", after)
    assert check(web, after, "cat node_modules/extra") == "by npm"
    advice = "The JavaScript dependencies changed. To install them: npm install"
    assert install_advice(opened(web), before, after) == [advice]
    assert "npm install" in web.dwp("doctor", expect=None).stdout
    web.write("node_modules/extra", "by the user")
    assert check(web, after, "cat node_modules/extra") == "by the user"
    assert "npm install" not in web.dwp("doctor", expect=None).stdout


def test_a_file_that_a_commit_tracks_is_never_replaced_by_the_users(repo):
    repo.write("setup.py", "")
    repo.write("shop/__init__.py", "")
    repo.write(".gitignore", "_version.py\n")
    repo.commit()
    repo.write("shop/_version.py", "generated")
    assert check(repo, "HEAD", "cat shop/_version.py") == "generated"
    tracked = commit_aside(repo, {"shop/_version.py": "tracked"})
    assert check(repo, tracked, "cat shop/_version.py") == "tracked"
    assert check(repo, "HEAD", "cat shop/_version.py") == "generated"


def test_search_paths_name_the_worktree(repo, tmp_path, monkeypatch):
    (tmp_path / "alias").symlink_to(repo.root)
    monkeypatch.setenv("PYTHONPATH", f"{repo.root}:{repo.root}-other:relative")
    tools = repo.write(".tools/tool", "").parent
    monkeypatch.setenv("NODE_PATH", f"{tmp_path}/alias/lib:{tools}")
    monkeypatch.setenv("PATH", f"{repo.root}/bin:{os.environ['PATH']}")
    here, *values = check(repo, "HEAD", "echo $PWD $PYTHONPATH $NODE_PATH ${PATH%%:*} $CI").split()
    assert values == [
        f"{here}:{repo.root}-other:relative",
        f"{here}/lib:{tools}",
        f"{here}/bin",
        "true",
    ]


def test_included_tools_work_in_the_worktree(repo):
    repo.write(".gitignore", "tools\n")
    repo.write(".worktreeinclude", "tools/\n")
    repo.commit()
    venv = empty_venv(repo.root / "tools/env")
    repo.write("tools/env/bin/where", f"#!{venv}/bin/python\nimport sys; print(sys.prefix)", 0o755)
    here, prefix = check(repo, "HEAD", "pwd; tools/env/bin/where").split()
    assert prefix == f"{here}/tools/env"


def test_ports_are_free_and_go_to_no_other_process(repo):
    blocks = range(19000, 19060, 20)
    other = (
        "from dwp_git.pool.environments.ports import *\n"
        f"with reserved_ports({blocks}) as port: print(port)"
    )
    with socket.create_server(("127.0.0.1", 19009)), ports.reserved_ports(blocks) as ours:
        theirs = int(repo.run(sys.executable, "-c", other).stdout)
        assert {ours, theirs} == {19020, 19040}
    with check_variables() as one, check_variables() as another:
        assert abs(int(one["DWP_PORT"]) - int(another["DWP_PORT"])) >= 10


def test_an_agent_gets_the_dependencies_and_they_are_no_part_of_its_work(web):
    shutil.move(web.root / "node_modules", web.root.parent)
    set_up(web)
    shutil.move(web.root.parent / "node_modules", web.root)
    web.write(".git/info/exclude", "node_modules\n")
    web.finish("work", "test $DWP_PORT && echo done $(cat node_modules/tool/*) >src/done")
    assert web.git("show", "--name-only", "--format=") == "src/done"
    assert web.read("src/done") == "done tool\n"


def test_a_run_installs_a_new_dependency_and_spends_no_try_while_the_network_is_down(gems):
    gems.dwp("init", "--enable", "local")
    gems.commit()
    task = 'id = "gem"\ntitle = "Add a gem"\ntouches = ["Gemfile"]\ngate = "grep two deps/got"'
    gems.create(f'name = "gems"\ngoal = "More."\ndelegate = true\n[[task]]\n{task}')
    offline = "grep one Gemfile || test -e ~/network || { echo ENOTFOUND; exit 1; }"
    gems.git("config", "dwp.setup", f"{offline}; {SETUP}")
    run = ("run", "--", "sh", "-c", "echo two >Gemfile")
    assert "cannot be installed now" in gems.dwp(*run, expect=4).stdout
    gems.write("../home/network", "")
    gems.dwp(*run)
    assert gems.read("Gemfile") == "two\n"
    assert [each["state"] for each in gems.events("delegation")].count("launched") == 1


def test_the_board_shows_what_prepares_a_worktree(repo, capsys):
    here = opened(repo)
    board = Board([], str, activities=lambda: current_activities(here))
    with activity(here, "running dwp.setup", "T-a"):
        board.console.print(board.live.renderable)
    assert "A worktree for T-a has been running dwp.setup" in capsys.readouterr().out
    assert current_activities(here) == []


def test_hooks_have_the_dependencies_show_in_status_and_are_bounded(gems, tmp_path):
    set_up(gems)
    status = f"(unset GIT_INDEX_FILE GIT_DIR; cd {gems.root}; git dwp status >>~/seen)"
    gems.write(".git/hooks/post-checkout", f"#!/bin/sh\ntest -e deps/got && {status}", 0o755)
    gems.write(".git/hooks/commit-msg", f"#!/bin/sh\n{status}; cat deps/got >>$1", 0o755)
    head = gems.git("rev-parse", "HEAD")
    tree = gems.git("rev-parse", commit_aside(gems, {"Gemfile": "two"}) + "^{tree}")
    made = commit_with_hooks(opened(gems), head, tree, "Subject\n", task="work")
    assert gems.git("log", "-1", "--format=%T %B", made).split() == [tree, "Subject", "two"]
    seen = (tmp_path / "home/seen").read_text()
    assert "running the post-checkout hook" in seen
    assert "running the commit hooks" in seen
    assert "hook" not in gems.dwp("status").stdout

    (gems.root / ".git/hooks/post-checkout").unlink()
    gems.write(".git/hooks/commit-msg", "#!/bin/sh\nsleep 600", 0o755)
    with pytest.raises(DelegationRefused, match="took more than"):
        commit_with_hooks(opened(gems), head, tree, "Subject\n", timeout=0.2)
