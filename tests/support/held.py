"""Putting a task's work on hold without a run, which is quick."""

from contextlib import chdir

from dwp_git.flows import actions
from dwp_git.flows.write_access import open_for_writing
from dwp_git.model.queue.facts import ruling_event
from dwp_git.record.store.writer import writing


def hold(project, task, reason, text="It waits."):
    """Holds the task's latest try, which must have been collected."""
    with chdir(project.root):
        plan = open_for_writing(None)
    with writing(plan, actions.authorizing("hold work")) as batch:
        name = batch.state.latest_delegation[task]
        batch.add(ruling_event(task, name, reason, text, held=True))
