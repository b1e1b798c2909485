"""Making the commands that we suggest name their plan, where the repository has several."""

import re
from typing import Any

ABOUT_ONE_PLAN = (
    *("amend", "status", "next", "log", "context", "report", "project", "run", "start"),
    *("delegate", "gate", "complete", "signoff", "append", "resources"),
    *("diff", "review", "retry", "approve", "abandon", "stop", "block", "unblock"),
)
_GROUPS = r"(?:delegate|resources) [a-z]+"
_WITHOUT_PLAN = (
    rf"git dwp (?:{_GROUPS}|(?!{_GROUPS})(?:{'|'.join(ABOUT_ONE_PLAN)}))\b"
    r"(?! -h\b)(?!(?:(?!git dwp ).)* --plan )"
)
_ADVICE = ("next", "hint")


def naming_plan(advice: Any, plan: str) -> Any:
    """Adds `--plan` to the commands in a hint, or in a result's fields `next` and `hint`."""
    if hasattr(advice, "_asdict"):
        return advice._replace(**naming_plan(advice._asdict(), plan))
    if isinstance(advice, str):
        return re.sub(_WITHOUT_PLAN, lambda command: f"{command[0]} --plan {plan}", advice)
    if isinstance(advice, list):
        return [each if isinstance(each, str) else naming_plan(each, plan) for each in advice]
    if isinstance(advice, dict):
        return {
            key: each if isinstance(each, str) and key not in _ADVICE else naming_plan(each, plan)
            for key, each in advice.items()
        }
    return advice
