"""What `clean` freed and kept, as lines."""

from collections.abc import Iterator

from dwp_git.cli.output import Line, one_line, paint
from dwp_git.flows.setup.clean import Cleaning, Kind, Treatment


def cleaning_lines(report: Cleaning) -> Iterator[Line]:
    freed = "Would free" if report.dry_run else "Freed"
    for action, title in (
        (Treatment.FREE, freed),
        (Treatment.KEEP, "Kept"),
        (Treatment.IN_USE, "In use"),
    ):
        items = [item for item in report.items if item.action is action]
        if items:
            yield paint(f"{title} {_size(sum(item.bytes for item in items))}", bold=True)
        elif action is Treatment.FREE:
            yield "Nothing to free"
        for item in items:
            reason = one_line(item.reason)
            yield f"  {item.kind:9}{item.id:24}{_size(item.bytes):>8}  {reason}"
            if action is Treatment.KEEP and item.kind is Kind.WORKTREE:
                yield f"    {item.path}"
        if items and action is Treatment.KEEP:
            yield "To remove one of these for good: git dwp clean --id ID"


def _size(count: float) -> str:
    for unit in ("kB", "MB", "GB"):
        count /= 1000
        if count < 999.5 or unit == "GB":
            break
    return f"{count:.1f} {unit}" if count < 10 else f"{count:.0f} {unit}"
