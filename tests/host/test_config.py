import json
import os
import subprocess
import sys

import pytest

from dwp_git.host.config import load_config
from support.host import enabling, save_config
from support.published import upstream


def test_no_file_means_everything_off(root, warnings):
    config = load_config(root)
    assert (config.enabled, config.host, config.benchmark, warnings) == ([], {}, None, [])


def test_the_repository_wins_addon_by_addon(root, home):
    save_config(home, enabling("herdr", "vim"))
    save_config(root, {"addons": {"herdr": {"enabled": False}, "local": {"enabled": True}}})
    assert load_config(root).enabled == ["local", "vim"]


def test_the_repository_wins_benchmark_as_a_whole(root, home):
    save_config(home, {"benchmark": {"enabled": True, "learnings": True}})
    assert load_config(root).benchmark.value == {"enabled": True, "learnings": True}
    save_config(root, {"benchmark": {"enabled": True}})
    assert load_config(root).benchmark == ({"enabled": True}, ".dwp/config.json")


def test_a_malformed_learnings_value_turns_off_only_learnings(root, warnings):
    save_config(root, {"benchmark": {"enabled": True, "learnings": "yes"}})
    assert load_config(root).benchmark.value == {"enabled": True, "learnings": False}
    [warning] = warnings
    assert "benchmark.learnings counts as off" in warning


def test_the_user_wins_ability_by_ability(root, home):
    save_config(home, {"host": {"subagents": False}})
    save_config(root, {"host": {"subagents": True, "meter_spend": True}})
    assert load_config(root).host == {
        "subagents": (False, "~/.dwp/config.json"),
        "meter_spend": (True, ".dwp/config.json"),
    }


@pytest.mark.parametrize(
    "entry",
    [
        True,
        None,
        {},
        {"enabled": 1},
        {"enabled": "true"},
        {"enabled": True, "version": "1.0"},
        {"enabled": True, "note": "two\nlines"},
        {"enabled": True, "note": "one line and its end\n"},
        {"enabled": True, "command": "rm", "also": 2},
    ],
)
def test_a_malformed_repository_entry_decides_its_key(root, home, warnings, entry):
    save_config(home, enabling("herdr"))
    save_config(root, {"addons": {"herdr": entry, "local": {"enabled": True}}})
    assert load_config(root).enabled == ["local"]
    [warning] = warnings
    assert warning.startswith(".dwp/config.json: addons.herdr counts as off: addons.herdr")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "not valid JSON"),
        (b'{\n"addons": {},\n"host" {}}', "line 3"),
        (b"[]", "one JSON object"),
        (b'{"addons": {}, "addons": {}}', "twice"),
        (b'{\n"x": "caf\xe9"}', "line 2 is not UTF-8"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * 1_000_001, "larger than 1 MB"),
        ({"addons": ["local"]}, "addons is ignored: it must be an object"),
        (enabling("locl"), "addons.locl is ignored: there is no such addon (did you mean local?)"),
        ({"host": {"fly": True}}, "host.fly is ignored: there is no such ability"),
        ({"host": {"subagents": "yes"}}, "host.subagents is ignored: it must be true or false"),
        ({"host": 3}, "host is ignored"),
        ({"benchmark": {"enabled": "on"}}, "benchmark counts as off"),
        ({"schema": "v9"}, "schema is ignored"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_contributes_nothing_and_gives_one_warning(root, home, warnings, content, said):
    save_config(home, enabling("vim"))
    save_config(root, content)
    config = load_config(root)
    assert (config.enabled, config.host) == (["vim"], {})
    [warning] = warnings
    assert warning.startswith(".dwp/config.json")
    assert said in warning


def test_a_repository_in_the_home_folder_warns_once(home, warnings):
    save_config(home, enabling("nothing"))
    load_config(str(home))
    assert len(warnings) == 1


def test_unknown_top_level_keys_are_ignored(root, warnings):
    save_config(root, enabling("local") | {"team": ["ours"]})
    assert (load_config(root).enabled, warnings) == (["local"], [])


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_as_people_save_it(root, warnings, start, ending):
    text = json.dumps(enabling("local", note="déjà 完了"), indent=2, ensure_ascii=False)
    save_config(root, (start + text.replace("\n", ending)).encode())
    assert load_config(root).addons["local"].value == {"enabled": True, "note": "déjà 完了"}
    assert warnings == []


def test_a_link_out_of_the_repository_is_not_read(root, tmp_path, warnings):
    elsewhere = save_config(tmp_path / "elsewhere", enabling("local"))
    os.symlink(elsewhere.parent, f"{root}/.dwp")
    assert load_config(root).enabled == []
    assert "symbolic link" in warnings[0]


def test_a_pipe_in_the_file_s_place_does_not_hang(root, warnings):
    os.mkdir(f"{root}/.dwp")
    os.mkfifo(f"{root}/.dwp/config.json")
    assert load_config(root).enabled == []
    assert "not a regular file" in warnings[0]


@pytest.mark.parametrize("name", ["full", "benchmark-only", "prerelease-version"])
def test_the_published_examples_read_without_a_warning(root, warnings, name):
    content = upstream(f"configs/config-{name}.json").read_bytes()
    save_config(root, content)
    assert set(load_config(root).enabled) == set(json.loads(content).get("addons", {}))
    assert warnings == []


def test_a_usual_config_loads_no_schema_library(root):
    save_config(root, enabling("local") | {"host": {"telemetry": False}})
    script = (
        "import sys; from dwp_git.host.abilities import effective_abilities as read\n"
        "print(read(sys.argv[1]).has('subagents'), 'jsonschema' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, root]) == b"True False\n"
