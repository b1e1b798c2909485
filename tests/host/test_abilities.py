import json
import shutil
from itertools import combinations
from pathlib import Path

import psutil
import pytest

from dwp_git.errors import WrongUsage
from dwp_git.host import descriptors, detection
from dwp_git.host.abilities import effective_abilities, enabled_transports
from dwp_git.host.names import ABILITIES, ADDONS
from dwp_git.validation import schema_problems
from support.host import calls, enabling, install_program, save_config
from support.published import published_problems

PROGRAMS = {
    "ak": """echo '{"interface": 1, "later": "ignored"}'""",
    "herdr-peers": "echo 'herdr-peers 1.2.2 (protocol 1)'",
    "dck": """echo '{"interface": 2}'""",
    "dailybot": "echo 3.23.12",
}
FILES = (".agents/skills/ai-diff-reviewer/SKILL.md", ".agents/commands/lib-upgrade.md", "DESIGN.md")


def put(file, text=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.fixture
def installed(root, home):
    for name, script in PROGRAMS.items():
        install_program(name, script)
    for file in FILES:
        put(Path(root, file))
    put(home / ".config/nvim/addon/surface.json", '{"interface": 1}')


@pytest.fixture
def own_descriptors(tmp_path, monkeypatch):
    folder = shutil.copytree(descriptors.FOLDER, tmp_path / "addons")
    monkeypatch.setattr(descriptors, "FOLDER", str(folder))
    return folder


def held(abilities):
    return {name for name in ABILITIES if abilities.has(name)}


def test_each_addon_has_a_valid_descriptor():
    assert sorted(folder.name for folder in Path(descriptors.FOLDER).iterdir()) == sorted(ADDONS)
    for key in ADDONS:
        document = json.loads(Path(descriptors.descriptor_path(key)).read_text())
        assert (document["key"], schema_problems("descriptor", document)) == (key, [])


@pytest.mark.parametrize("key", ADDONS)
def test_descriptors_fit_the_published_schema(key):
    document = json.loads(Path(descriptors.descriptor_path(key)).read_text())
    document["detect"].pop("legacy_paths", None)
    assert published_problems("addon-descriptor-v1", document) == []


def detected(root):
    """The abilities as `git dwp abilities` finds them, with a warning for each failed addon."""
    abilities = effective_abilities(root)
    abilities.warn_of_failures()
    return abilities


def test_a_bare_host_has_no_ability_and_no_warning(root, warnings):
    abilities = detected(root)
    assert (abilities.sources, warnings) == ({name: [] for name in ABILITIES}, [])


def test_all_nine_are_detected_and_named_as_sources(root, installed, warnings):
    save_config(root, enabling(*ADDONS) | {"host": {"subagents": True}})
    abilities = detected(root)
    assert ([addon.state for addon in abilities.addons], warnings) == (["active"] * 9, [])
    assert abilities.sources["subagents"] == [
        "host",
        "addon:local",
        "addon:agentkit",
        "addon:herdr",
    ]
    assert abilities.sources["telemetry"] == ["addon:dailybot"]
    assert abilities.enabled_transports == ["local", "agentkit", "herdr"]
    transports = [abilities.transport_of(key) for key in ("local", "herdr", "vim", "nothing")]
    assert transports == ["headless", "interactive", None, None]


def test_local_provides_all_but_telemetry(root):
    save_config(root, enabling("local"))
    assert held(detected(root)) == set(ABILITIES) - {"telemetry"}


def test_caps_win_over_both_files(root, home):
    save_config(home, {"host": {"meter_spend": True}})
    save_config(root, {"host": {"stop_agent": True, "subagents": False}})
    caps = {"meter_spend": False, "subagents": True}
    assert held(effective_abilities(root, caps)) == {"stop_agent", "subagents"}


@pytest.mark.parametrize("caps", [{"fly": True}, {"fly": False}, {"subagents": 1}])
def test_wrong_caps_are_refused(root, caps):
    with pytest.raises(WrongUsage, match=next(iter(caps))):
        effective_abilities(root, caps)


@pytest.mark.parametrize("broken", [None, "ak", "herdr-peers"])
def test_enabling_an_addon_never_removes_an_ability(root, installed, broken):
    if broken:
        install_program(broken, "exit 1")
    keys = ("local", "agentkit", "herdr", "dailybot", "vim")
    found = {}
    for chosen in (each for size in range(6) for each in combinations(keys, size)):
        save_config(root, enabling(*chosen) | {"host": {"meter_spend": True, "subagents": False}})
        found[frozenset(chosen)] = held(detected(root))
    assert found[frozenset()] < found[frozenset(keys)]
    assert all(found[fewer] <= found[fewer | {key}] for fewer in found for key in keys)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("exit 3", "`ak doctor --json` exited with 3"),
        ("""echo '{"interface": 2}'""", "it has interface 2, and git dwp needs 1"),
        ("""echo '{"interface": true}'""", "cannot be read"),
        ("echo '$(touch executed)'", "cannot be read"),
        ("cat", "cannot be read"),
    ],
)
def test_a_failing_addon_gives_nothing_and_one_warning(root, warnings, script, said):
    install_program("ak", script)
    save_config(root, enabling("agentkit"))
    abilities = detected(root)
    assert (held(abilities), abilities.transport_of("agentkit")) == (set(), "headless")
    [warning] = warnings
    assert "agentkit" in warning
    assert said in warning
    assert not Path(root, "executed").exists()


def test_a_hanging_detection_is_ended_with_its_children(root, home, warnings, monkeypatch):
    monkeypatch.setattr(detection, "SECONDS", 1)
    install_program("ak", 'sleep 600 & echo $! >"$HOME/child"; wait')
    save_config(root, enabling("agentkit"))
    assert held(detected(root)) == set()
    assert "did not end within" in warnings[0]
    child = int((home / "child").read_text())
    try:
        while psutil.Process(child).status() != psutil.STATUS_ZOMBIE:
            pass
    except psutil.NoSuchProcess:
        pass


def test_an_undetected_addon_with_a_note_is_deferred(root, warnings):
    save_config(root, enabling("agentkit", note="later"))
    [addon] = detected(root).addons
    assert (addon.state, addon.reason, warnings) == ("deferred", "later", [])


def test_a_note_does_not_excuse_the_wrong_interface(root, warnings):
    install_program("herdr-peers", "echo 'herdr-peers 9.0.0 (protocol 7)'")
    save_config(root, enabling("herdr", note="later"))
    assert held(detected(root)) == set()
    assert "interface 7" in warnings[0]


def test_an_old_vim_install_gives_one_warning(root, home, warnings):
    put(home / ".config/nvim/install.lua")
    put(home / ".config/nvim/lua/plugins.lua")
    save_config(root, enabling("vim"))
    detected(root)
    [warning] = warnings
    assert "old install" in warning


def test_a_disabled_addon_is_neither_opened_nor_run(root, installed, own_descriptors, warnings):
    (own_descriptors / "agentkit/addon.json").write_text("damaged")
    save_config(root, {"addons": {key: {"enabled": False} for key in ADDONS}})
    abilities = detected(root)
    assert (abilities.transport_of("agentkit"), calls(), warnings) == (None, [], [])


@pytest.mark.parametrize(
    ("old", "new"), [("{", ""), ('"local"', '"other"'), ("stop_agent", "fly"), ("detect", "x")]
)
def test_a_damaged_descriptor_gives_nothing(root, own_descriptors, warnings, old, new):
    file = own_descriptors / "local/addon.json"
    file.write_text(file.read_text().replace(old, new))
    save_config(root, enabling("local"))
    assert held(detected(root)) == set()
    [warning] = warnings
    assert "damaged" in warning


def test_abilities_are_computed_on_each_call(root):
    save_config(root, enabling("dailybot"))
    assert not detected(root).has("telemetry")
    install_program("dailybot", "")
    assert detected(root).has("telemetry")


def test_the_registry_s_transports_come_without_running_anything(root, installed):
    save_config(root, enabling("herdr", "dailybot"))
    assert (enabled_transports(root), calls()) == (["herdr"], [])
