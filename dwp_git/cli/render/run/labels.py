"""The word and the colour in which a run shows each state of a task."""

from dwp_git.flows.run.transitions import TaskState

LABELS = {
    TaskState.WAITING: ("waiting", "yellow"),
    TaskState.LAUNCHED: ("launched", "yellow"),
    TaskState.RESUMED: ("resumed", "yellow"),
    TaskState.COLLECTED: ("collected", "cyan"),
    TaskState.FAILED: ("failed", "red"),
    TaskState.CANCELLED: ("cancelled", "red"),
    TaskState.CHECKING: ("checking", "cyan"),
    TaskState.CHECKED: ("checked", "cyan"),
    TaskState.REFUSED: ("rejected", "red"),
    TaskState.GATE_FAILED: ("rejected", "red"),
    TaskState.HELD: ("needs you", "magenta"),
    TaskState.INTEGRATED: ("landed", "green"),
    TaskState.COMPLETED: ("completed", "green"),
    TaskState.LEFT: ("left to you", "red"),
}
