"""Finding the items of a task list: Markdown checkboxes, or Task Master's JSON."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

from dwp_git.model.canonical import Json

_CHECKBOX = re.compile(r"(?P<box>\s*(?:[-*+]|\d+[.)])\s+\[(?P<mark>[ xX~-])\])\s+(?P<text>\S.*)")
# Spec Kit's T012 and OpenSpec's 1.2, which people also write in bold, in brackets or with a colon.
_OWN_ID = re.compile(r"[*\[]*(T\d+[a-z]?|\d+(?:\.\d+)+[a-z]?)[*\]:.]*\s")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_FINISHED_STATUSES = ("done", "completed", "cancelled")


class Item(NamedTuple):
    id: str
    title: str


class TaskList(NamedTuple):
    """The text that a plan is drafted from. One with no checklist has no items."""

    text: str  # for the agent: without the finished items, and with an id on each open one
    open: list[Item]
    finished: int


def read_task_list(text: str) -> TaskList:
    tags = _task_master_tags(text)
    return _from_task_master(tags) if tags else _from_markdown(text.splitlines())


def _checkboxes(lines: list[str]) -> dict[int, re.Match[str]]:
    """Returns the checkbox lines by their number, but for examples in fenced blocks."""
    found, fence = {}, ""
    for number, line in enumerate(lines, 1):
        marks = _FENCE.match(line)
        if fence:
            fence = "" if marks and marks[1].startswith(fence) else fence
        elif marks:
            fence = marks[1]
        elif box := _CHECKBOX.match(line):
            found[number] = box
    return found


def _from_markdown(lines: list[str]) -> TaskList:
    boxes = _checkboxes(lines)
    own_ids = {
        number: found[1] for number, box in boxes.items() if (found := _OWN_ID.match(box["text"]))
    }
    uses = Counter(own_ids.values())
    kept, items = [], []
    finished_at: int | None = None  # the indent of the finished item that a line may belong to
    for number, line in enumerate(lines, 1):
        box, indent = boxes.get(number), len(line) - len(line.lstrip())
        if box is None and finished_at is not None and (indent > finished_at or not line.strip()):
            continue
        finished_at = None
        if box is None:
            kept.append(line)
        elif box["mark"] in "xX":
            finished_at = indent
        elif number in own_ids and uses[own_ids[number]] == 1:
            items.append(Item(own_ids[number], _OWN_ID.sub("", box["text"], count=1)))
            kept.append(line)
        else:
            items.append(Item(f"L{number}", box["text"]))
            kept.append(f"{box['box']} L{number} {box['text']}")
    return TaskList("\n".join(kept), items, len(boxes) - len(items))


def _tasks_in(value: Any, key: str) -> list[Json]:
    listed = value.get(key) if isinstance(value, dict) else None
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _task_master_tags(text: str) -> dict[str, list[Json]]:
    """Returns each tag's tasks. Files from before Task Master had tags have just `tasks`."""
    try:
        document = json.loads(text)
    except ValueError, RecursionError:
        return {}
    if not isinstance(document, dict):
        return {}
    tags = {"master": document} if _tasks_in(document, "tasks") else document
    return {tag: tasks for tag, value in tags.items() if (tasks := _tasks_in(value, "tasks"))}


def _unfinished(tasks: list[Json]) -> list[tuple[str, Json]]:
    """Returns the open tasks, each with its id or else its position."""
    return [
        (str(task.get("id", position)), task)
        for position, task in enumerate(tasks, 1)
        if str(task.get("status")).lower() not in _FINISHED_STATUSES
    ]


def _from_task_master(tags: dict[str, list[Json]]) -> TaskList:
    kept, items, total = [], [], 0
    for tag, tasks in tags.items():
        total += sum(1 + len(_tasks_in(task, "subtasks")) for task in tasks)
        for own_id, task in _unfinished(tasks):
            name = re.sub(r"[\s,:]+", "-", f"{tag}/{own_id}" if len(tags) > 1 else own_id)
            subtasks = [
                subtask | {"id": f"{name}.{sub_id}"}
                for sub_id, subtask in _unfinished(_tasks_in(task, "subtasks"))
            ]
            kept.append(task | {"id": name, "subtasks": subtasks})
            items += [
                Item(str(each["id"]), str(each.get("title", ""))) for each in (kept[-1], *subtasks)
            ]
    return TaskList(json.dumps(kept, indent=1, ensure_ascii=False), items, total - len(items))
