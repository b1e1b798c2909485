"""Every command's JSON has the shape that the manual gives."""

import json
import re

import click

from support.commands import every_command
from support.project import CHECKOUT
from support.tour import tour

KEY = re.compile(r"(\w+)(?:([\[{])([\w, ]*)[\]}])?")


def documented_shapes():
    page = (CHECKOUT / "docs/commands.md").read_text().partition("| command | keys |")[2]
    rows = re.findall(r"^\| (.*) \| `(.*)` \|$", page.partition("\n\n")[0], re.MULTILINE)
    return {name.strip("`"): keys for names, keys in rows for name in names.split(", ")}


def assert_shape(value, keys, name):
    parts = KEY.findall(keys)
    assert sorted(value) == sorted(key for key, _, _ in parts), name
    for key, bracket, inner in parts:
        if bracket:
            objects = value[key] if bracket == "[" else [value[key]]
            assert objects, f"{name}: the tour shows no {key}"
            for each in objects:
                assert_shape(each, inner, f"{name}: {key}")


def test_every_command_prints_its_documented_keys(repo):
    shapes, toured = documented_shapes(), set()
    for name, arguments, code in tour(repo):
        said = repo.dwp(*name.split(), "--format", "json", *arguments, expect=code).stdout
        assert_shape([*map(json.loads, said.splitlines())][-1], shapes[name], name)
        toured.add(name)
    commands = {
        " ".join(path) for path, each in every_command() if not isinstance(each, click.Group)
    }
    assert toured == commands == set(shapes) - {"any error"}


def test_errors_are_json_too(planned):
    for arguments, code, kind in [
        (("stauts",), 2, "usage"),
        (("gate", "--no-such-option"), 2, "usage"),
        (("complete", "-t", "writer"), 4, "completion_refused"),
        (("delegate", "launch", "-t", "writer"), 5, "delegation_refused"),
    ]:
        said = json.loads(planned.dwp(*arguments, "--format", "json", expect=code).stdout)
        assert_shape(said, documented_shapes()["any error"], arguments)
        assert (said["error"]["exit"], said["error"]["kind"]) == (code, kind)
