"""Reading task lists, and the planning agent's reply."""

import json

import pytest

from dwp_git.model.planning.reply import coverage_of, plan_file_in
from dwp_git.model.planning.task_lists import Item, read_task_list

PLAN = 'name = "x"\n[[task]]\nid = "a"\n'
WITH_FENCES = PLAN + "brief = '''\nAdd:\n```toml\n[tool.x]\n```\nThen test it.\n'''\n"

CHECKLIST = """\
## Phase 1
- [X] T001 Set the project up
- [ ] [T002] [P] [US1] Write src/a.py
  * [ ] **1.2** A nested step
1. [ ] No id at all
- [ ] 2.1 Twice
- [ ] 2.1 Twice again
```
- [ ] T999 Only an example
```
- [x] 3.1 Done too
  Verify: its own details go with it.
"""


@pytest.mark.parametrize("text", [PLAN, WITH_FENCES])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_plan_is_the_last_block_with_tasks_whatever_fences_it_holds(text, newline):
    reply = f"Like:\n```toml\n[[task]]\n```\nSo:\n```toml\n{text}```\nAlso\n```toml\nx = 1\n```"
    assert plan_file_in(reply.replace("\n", newline)) == text


@pytest.mark.parametrize("reply", ["", PLAN, f"```\n{PLAN}```", f"```toml\n{PLAN}"])
def test_a_reply_without_a_whole_toml_block_has_no_plan(reply):
    assert plan_file_in(reply) is None


def test_each_open_checkbox_gets_an_id_of_its_own_and_finished_ones_are_dropped():
    found = read_task_list(CHECKLIST.replace("\n", "\r\n"))
    assert [item.id for item in found.open] == ["T002", "1.2", "L5", "L6", "L7"]
    assert found.finished == 2
    assert "T001" not in found.text and "Verify" not in found.text
    assert "1. [ ] L5 No id at all" in found.text


@pytest.mark.parametrize("tagged", [True, False])
def test_task_masters_open_tasks_and_subtasks_are_items(tagged):
    steps = [{"id": 1, "title": "Old", "status": "done"}, {"id": 2, "title": "Step"}]
    tasks = [
        {"id": 1, "title": "Shipped", "status": "done", "subtasks": [{"id": 1, "title": "Part"}]},
        {"id": "2", "title": "Open", "status": "in-progress", "subtasks": steps},
        {"id": 3, "title": "Dropped", "status": "cancelled"},
    ]
    other = {"tasks": [{"id": 2, "title": "Elsewhere"}]}
    document = {"master": {"tasks": tasks}, "next": other} if tagged else {"tasks": tasks}
    found = read_task_list(json.dumps(document))
    expected = ["master/2", "master/2.2", "next/2"] if tagged else ["2", "2.2"]
    assert ([item.id for item in found.open], found.finished) == (expected, 4)
    assert not [word for word in ("Shipped", "Old", "Dropped") if word in found.text]


@pytest.mark.parametrize("text", ["An issue.", "[1, 2]", '{"tasks": 3}', '{\n<<<<<<< HEAD\n"a": 1'])
def test_any_other_text_is_passed_on_whole(text):
    assert read_task_list(text) == (text, [], 0)


def test_an_item_is_accounted_for_only_by_its_whole_id_and_left_out_only_with_a_reason():
    items = [Item(name, "") for name in ("1.1", "1.10", "1.2", "1.3")]
    found = coverage_of(
        '# left out: 1.2: by hand\n# left out: 1.3:\n# covers: 1.10\nx = "1.1"', items
    )
    assert found == ([items[1]], {items[2]: "by hand"}, [items[0], items[3]])
