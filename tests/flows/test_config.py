import json
import subprocess

import pytest

from dwp_git.host.names import ABILITIES, ADDONS
from support.host import enabling, save_config
from support.published import published_problems

CONFIG = ".dwp/config.json"


def test_each_verb_changes_only_its_own_key(repo):
    save_config(repo.root, {"ours": [1, "é"], "addons": {"future": {"enabled": True}}})
    repo.dwp("config", "enable", "vim", "--version", "v1.0.0", "--note", "later")
    repo.dwp("config", "disable", "vim")
    repo.dwp("config", "host", "meter_spend", "on", "--repo")
    repo.dwp("config", "benchmark", "on", "--learnings")
    written = json.loads(repo.read(CONFIG))
    assert written == {
        "ours": [1, "é"],
        "addons": {
            "future": {"enabled": True},
            "vim": {"enabled": False, "version": "v1.0.0", "note": "later"},
        },
        "host": {"meter_spend": True},
        "benchmark": {"enabled": True, "learnings": True},
    }
    assert published_problems("dwp-config-v1", written) == []


def test_a_host_ability_goes_to_the_user_s_file(repo):
    repo.dwp("config", "host", "meter_tokens", "on", cwd="..")
    shown = repo.json("config", "show")["host"]["meter_tokens"]
    assert shown == {"enabled": True, "file": "~/.dwp/config.json"}
    found = repo.json("abilities")
    assert found["abilities"] == {name: name == "meter_tokens" for name in ABILITIES}
    assert found["sources"]["meter_tokens"] == ["host"]
    repo.dwp("config", "host", "meter_tokens", "unset")
    assert not repo.json("abilities")["abilities"]["meter_tokens"]
    assert not (repo.root / ".dwp").exists()


def test_the_user_s_file_may_be_a_link_into_their_dotfiles(repo, home):
    real = save_config(home / "dotfiles", {})
    (home / ".dwp").mkdir()
    (home / CONFIG).symlink_to(real)
    repo.dwp("config", "enable", "local", "--user")
    assert json.loads(real.read_text()) == enabling("local")


@pytest.mark.parametrize(
    ("content", "flags", "said"),
    [
        (b'{"addons": {', (), "not valid JSON"),
        (b'{"addons": []}', (), "addons must be an object"),
        (b'{"addons": {"local": {"enbled": true}}}', (), "enbled"),
        (b"{}", ("--version", "1"), "version"),
        (b"{}", ("--note", "a\nb"), "note"),
    ],
)
def test_the_writer_leaves_a_file_that_it_cannot_make_right(repo, content, flags, said):
    file = save_config(repo.root, content)
    assert said in repo.dwp("config", "enable", "local", *flags, expect=1).stderr
    assert file.read_bytes() == content


def test_racing_writers_lose_no_change(repo):
    command = ("git", "dwp", "config", "enable")
    writers = [subprocess.Popen([*command, key], cwd=repo.root) for key in ADDONS]
    assert [writer.wait() for writer in writers] == [0] * len(ADDONS)
    assert json.loads(repo.read(CONFIG))["addons"] == enabling(*ADDONS)["addons"]


def test_a_broken_config_gives_one_warning_and_a_result(repo):
    save_config(repo.root, {"addons": {"local": {"enabled": True}, "herdr": "yes"}})
    done = repo.dwp("abilities")
    assert done.stderr.count("warning:") == 1
    assert "subagents           yes  addon:local" in done.stdout


def test_an_unknown_ability_is_refused(repo):
    assert "fly" in repo.dwp("abilities", "--caps", '{"fly": true}', expect=2).stderr
    assert "fly" in repo.dwp("config", "host", "fly", "on", expect=2).stderr


@pytest.mark.parametrize("command", [("init",), ("config", "enable", "local")])
def test_a_delegate_cannot_enable_an_addon(repo, command):
    repo.dwp(*command, env={"DWP_DELEGATION_ID": "d1"}, expect=5)
    assert not (repo.root / ".dwp").exists()
