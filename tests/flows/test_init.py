import json

import pytest

from dwp_git.flows.setup.init import written_by_init
from dwp_git.git.repository import find_repository
from dwp_git.host.names import ADDONS
from support.host import calls, enabling, install_program, limit_path, save_config
from support.project import PLAN, Project
from support.published import published_problems
from support.terminal import Terminal

CONFIG = ".dwp/config.json"
JOURNAL = ".dwp/plans/PLAN_a_b/journal.ndjson"


def is_ignored(repo, path):
    return repo.run("git", "check-ignore", "--quiet", path, expect=None).returncode == 0


def test_it_writes_the_config_and_the_ignore_rules_once(repo):
    first = repo.json("init", "--enable", "local", cwd="src")
    assert (first["written"], first["transports"]) == ([CONFIG, ".gitignore"], ["local"])
    assert repo.read(".gitignore") == ".dwp/*\n!.dwp/config.json\n"
    assert (is_ignored(repo, JOURNAL), is_ignored(repo, CONFIG)) == (True, False)
    repo.commit()
    assert repo.json("init")["written"] == []
    assert repo.git("status", "--porcelain") == ""
    assert published_problems("dwp-config-v1", json.loads(repo.read(CONFIG))) == []


def test_it_needs_no_commit_and_no_identity(tmp_path, home):
    (home / ".gitconfig").unlink()
    empty = Project(tmp_path)
    empty.git("init", "--quiet")
    assert empty.json("init")["transports"] == []


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (b"*.pyc", b"\n.dwp/*\n!.dwp/config.json\n"),
        (b"\xef\xbb\xbf# caf\xe9\r\n*.pyc\r\n", b".dwp/*\r\n!.dwp/config.json\r\n"),
        (b"\xef\xbb\xbf.dwp/*\r\n!.dwp/config.json", b""),
        (b"!.dwp/config.json\n.dwp/*\n", b"!.dwp/config.json\n"),
        (b".dwp/\n", b".dwp/*\n!.dwp/config.json\n!.dwp/\n.dwp/*\n!.dwp/config.json\n"),
    ],
)
def test_it_keeps_the_user_s_ignore_file(repo, before, added):
    file = repo.write(".gitignore", before, mode=0o600)
    repo.dwp("init")
    repo.dwp("init")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (before + added, 0o600)
    assert (is_ignored(repo, JOURNAL), is_ignored(repo, CONFIG)) == (True, False)


def test_it_keeps_the_user_s_config(repo):
    theirs = enabling("vim", note="mine") | {"team": {"size": 3}}
    save_config(repo.root, theirs)
    repo.dwp("init", "--enable", "local", "--enable", "vim")
    theirs["addons"]["local"] = {"enabled": True}
    assert json.loads(repo.read(CONFIG)) == theirs


@pytest.mark.parametrize("ignored", ["*.log\n", "*.log\n.dwp\n", "*json\n"])
def test_tracked_plans_are_staged_byte_for_byte(repo, ignored):
    repo.write(".gitignore", ignored)
    repo.write(".gitattributes", "* text=auto eol=crlf\n")
    repo.dwp("init")
    repo.dwp("init", "--track-plans")
    repo.dwp("init")
    log = ".dwp/plans/PLAN_a_b/gates/T-a/1.log"
    repo.write(log, b"one\r\ntwo\r\n")
    repo.write(JOURNAL, "")
    repo.write(".dwp/scratch", "")
    repo.git("add", "--all")
    assert repo.git("ls-files", ".dwp").splitlines() == [CONFIG, log, JOURNAL]
    assert repo.git("cat-file", "-s", f":{log}") == "10"


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [(CONFIG, b"{,}", "line 1"), (".gitignore", "x\n".encode("utf-16"), "not UTF-8")],
)
def test_a_file_that_it_cannot_use_stops_it_before_any_write(repo, file, content, said):
    repo.write(file, content)
    repo.commit()
    assert said in repo.dwp("init", "--enable", "local", expect=1).stderr
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_an_unknown_addon_is_wrong_usage(repo):
    assert "did you mean local" in repo.dwp("init", "--enable", "loacl", expect=2).stderr
    assert repo.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("link", [".gitignore", ".gitattributes", "AGENTS.md", ".dwp", CONFIG])
@pytest.mark.parametrize("target", ["../outside", ".git/outside"])
def test_it_writes_through_no_link_out_of_the_working_tree(repo, link, target):
    (repo.root / link).parent.mkdir(exist_ok=True)
    (repo.root / link).symlink_to(repo.root / target)
    repo.commit()
    done = repo.dwp("init", "--track-plans", "--agents-md", expect=1)
    assert "symbolic link" in done.stderr
    assert not (repo.root / target).exists()
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_the_pointer_is_added_once_and_follows_a_link_in_the_tree(repo):
    file = repo.write("CLAUDE.md", b"# Rules\r\nBe kind.")
    (repo.root / "AGENTS.md").symlink_to("CLAUDE.md")
    repo.dwp("init", "--agents-md")
    repo.dwp("init", "--agents-md")
    assert file.read_bytes().startswith(b"# Rules\r\nBe kind.\r\n\r\n## Plans\r\n")
    assert file.read_bytes().count(b"git dwp guide") == 1
    assert (repo.root / "AGENTS.md").is_symlink()


def test_a_tracked_config_makes_no_set_up_or_status_run_anything(repo):
    for program in ("ak", "herdr-peers", "dck", "dailybot"):
        install_program(program, "")
    save_config(repo.root, enabling(*ADDONS))
    repo.commit()
    repo.dwp("init")
    repo.dwp("config", "show")
    repo.create(PLAN + '[[limit]]\nid = "spend"\nlimit = 5\nunit = "USD"\n')
    for command in ("status", "verify", "list"):
        repo.dwp(command)
    assert calls() == []


def test_on_a_terminal_it_offers_the_transports_on_path_and_runs_none(repo):
    limit_path("git", "git-dwp", "sh")
    install_program("ak", "")
    with Terminal("git", "dwp", "init", cwd=repo.root) as terminal:
        for question, answer in [("Enable local", "y"), ("Enable agentkit", ""), ("AGENTS", "y")]:
            terminal.expect(question)
            terminal.type(answer + "\n")
        assert terminal.finish() == 0
    assert json.loads(repo.read(CONFIG))["addons"] == {"local": {"enabled": True}}
    assert "git dwp guide" in repo.read("AGENTS.md")
    assert "herdr" not in terminal.screen
    assert calls() == []


def test_without_a_terminal_it_enables_nothing_by_itself(repo):
    assert repo.json("init", stdin="y\ny\n")["transports"] == []
    assert not (repo.root / "AGENTS.md").exists()


def test_what_it_wrote_is_told_from_what_the_user_wrote(repo, monkeypatch):
    repo.write(".gitignore", "*.pyc")
    repo.commit()
    written = repo.json("init", "--enable", "local", "--track-plans", "--agents-md")["written"]
    monkeypatch.chdir(repo.root)
    repository = find_repository()
    assert [written_by_init(repository, path) for path in written] == [True] * 4
    repo.write("README.md", ".dwp/*\n")
    for path in written:
        repo.write(path, '{"host": {}}' if path == CONFIG else repo.read(path) + "mine\n")
    assert not any(written_by_init(repository, path) for path in [*written, "README.md"])
