"""A cached state is used only by the code that folded it."""

import pickle
import shutil

import pytest

from dwp_git.record.store.packed import Packed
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


def test_a_packed_table_keeps_its_order_and_the_changes_to_what_was_unpacked():
    def saved_and_loaded(table):
        return pickle.loads(pickle.dumps(Packed(table)))

    table = saved_and_loaded({"first": [1], "second": [2], "third": [3]})
    table["second"].append(22)
    table.setdefault("fourth", []).append(4)
    del table["first"]
    expected = [("second", [2, 22]), ("third", [3]), ("fourth", [4])]
    assert list(saved_and_loaded(table).items()) == expected
