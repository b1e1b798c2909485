"""The standard's published schemas and fixtures. Tests skip where they are absent."""

import json
import shutil
from functools import cache

import pytest
from jsonschema import Draft202012Validator

from support.project import CHECKOUT

UPSTREAM = CHECKOUT.parent / "shared" / "upstream"
V7_FIXTURE = "PLAN_v7_fixture_minimal"
V6_FIXTURE = "PLAN_v6_contract_fixture"
# The context manifest's schema reserves these two values for the reference script.
THEIR_MANIFEST_NAMES = {
    "schema": "https://deepworkplan.com/schema/context-manifest/v6.json",
    "derived_by": "dwp context_manifest.py",
}


def upstream(path):
    if not UPSTREAM.is_dir():
        pytest.skip("the standard's published files are not beside this checkout")
    return UPSTREAM / path


def copy_fixture(name, parent):
    """A writable copy of a published plan folder, made inside `parent`."""
    folder = parent / name
    folder.mkdir(parents=True)
    for file in upstream(f"plans/{name}").iterdir():
        shutil.copyfile(file, folder / file.name)
    return folder


@cache
def _validator(schema_name):
    schema = json.loads(upstream(f"schemas/{schema_name}.schema.json").read_bytes())
    return Draft202012Validator(schema)


def published_problems(schema_name, document):
    """`schema_name` is such as `journal-event-v7`, `plan-contract-v6` or `dwp-config-v1`."""
    errors = _validator(schema_name).iter_errors(document)
    return [f"{error.json_path}: {error.message}" for error in errors]
