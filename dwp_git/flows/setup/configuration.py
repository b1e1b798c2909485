"""Showing and changing the config, and what follows from it."""

from dwp_git import notices
from dwp_git.flows.write_access import writable_repository
from dwp_git.git.repository import Repository
from dwp_git.host.abilities import effective_abilities
from dwp_git.host.config import Decision, load_config
from dwp_git.host.config_writer import ConfigFile, Edit
from dwp_git.host.names import ABILITIES, ADDONS
from dwp_git.model.canonical import Json


def show_config(repo: Repository) -> Json:
    """Returns every key's value, with the file that decided it. It runs nothing."""
    config = load_config(repo.root)
    host = {name: Decision({"enabled": value}, file) for name, (value, file) in config.host.items()}
    return {
        "addons": {key: _described(config.addons.get(key)) for key in ADDONS},
        "host": {name: _described(host.get(name)) for name in ABILITIES},
        "benchmark": _described(config.benchmark),
    }


def _described(decision: Decision | None) -> Json:
    value, file = decision or ({}, None)
    return {"enabled": False, **value, "file": file}


def change_config(*edits: Edit, for_user: bool) -> Json:
    file = ConfigFile(None if for_user else writable_repository())
    return {"file": file.name, "changed": file.change(*edits)}


def show_abilities(repo: Repository, caps: Json | None) -> Json:
    with notices.working("detecting addons"):
        abilities = effective_abilities(repo.root, caps)
    abilities.warn_of_failures()
    return {
        "abilities": {name: abilities.has(name) for name in ABILITIES},
        "sources": abilities.sources,
        "addons": {
            addon.key: {"state": addon.state, "reason": addon.reason} for addon in abilities.addons
        },
    }
