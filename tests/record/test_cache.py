"""A cached state is used only by the code that folded it."""

import shutil

import pytest

from support.project import CHECKOUT

LOAD = """
from dwp_git.git.repository import find_repository
from dwp_git.record.store import cache
from dwp_git.record.store.plan import Plan

plan = Plan(find_repository(), "PLAN_001_csv_export")
print(cache.load(plan.store, "state", plan.seal) is not None)
plan.save_cache()
"""


@pytest.mark.parametrize("source", ["model/journal/attempts.py", "record/store/plan.py"])
def test_an_edit_to_any_code_behind_the_fold_voids_the_cache(planned, tmp_path, source):
    copy = shutil.copytree(CHECKOUT / "dwp_git", tmp_path / "copy/dwp_git")

    def is_cached():
        return planned.run("python", "-c", LOAD, env={"PYTHONPATH": str(copy.parent)}).stdout

    assert is_cached() == "True\n"
    with open(copy / source, "a") as file:
        file.write("# edited\n")
    assert is_cached() == "False\n"
