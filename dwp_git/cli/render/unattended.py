"""What commands say about a live run, and about tasks that wait for a person."""

from dwp_git.cli.output import output
lazy from dwp_git.flows.status.next_tasks import StartedTask
lazy from dwp_git.flows.status.plan_status import TaskView

_MOST_LINES = 20


def say_who_goes_on(is_live: bool) -> None:
    """Suggests the next command after a person's answer, which only a run acts on."""
    if is_live:
        output.suggest("git dwp status --watch", "The live run takes it up")
    else:
        output.suggest("git dwp run")


def need_remarks(task: TaskView | StartedTask) -> list[str]:
    """Returns the lines under a task that waits for a person: why, and the command that answers."""
    said = (task.why or "").splitlines()
    if len(said) > _MOST_LINES:
        said[_MOST_LINES:] = [f"... (all of it: git dwp delegate logs -t {task.id})"]
    return [*said, *filter(None, [task.next])]
