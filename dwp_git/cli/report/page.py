"""The report as one HTML page that loads nothing and runs nothing."""

import os
from base64 import b64encode
from collections import Counter
from hashlib import sha256

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from dwp_git import __version__
from dwp_git.cli.output import harmless, one_line
from dwp_git.cli.render import wording
from dwp_git.cli.report import graph, phrases, timeline
from dwp_git.files import read_bytes
from dwp_git.flows.audit.report.contents import (
    Report,
    UnreadablePlan,
)

_TEMPLATES = os.path.join(os.path.dirname(__file__), "templates")


def _drawings(report: Report) -> dict[str, object]:
    tasks, tries = report.tasks, report.delegates
    return {
        "graph": tasks and graph.lay_out({task.id: task.after for task in tasks}),
        "timeline": tries and report.as_of and timeline.lay_out(tries, report.as_of),
        "counts": Counter(task.state for task in tasks),
    }


def report_page(report: Report | UnreadablePlan) -> bytes:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(phrases=phrases, wording=wording, one_line=one_line)
    # The policy allows exactly this style sheet, as a browser reads it: with plain newlines.
    style = read_bytes(os.path.join(_TEMPLATES, "page.css")).replace(b"\r\n", b"\n")
    page = environment.get_template("page.html").render(
        report=report,
        style=Markup(style.decode()),
        style_digest=b64encode(sha256(style).digest()).decode(),
        version=__version__,
        is_readable=isinstance(report, Report),
        **(_drawings(report) if isinstance(report, Report) else {}),
    )
    return harmless(page).encode(errors="backslashreplace")
