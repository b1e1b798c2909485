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
from dwp_git.model.canonical import Json
from dwp_git.model.proof.grade import proof_from

_TEMPLATES = os.path.join(os.path.dirname(__file__), "templates")


def _drawings(report: Json) -> dict[str, object]:
    tasks, delegates = report.get("tasks"), report.get("delegates")
    return {
        "graph": tasks and graph.lay_out({task["id"]: task["after"] for task in tasks}),
        "timeline": delegates and timeline.lay_out(delegates, report["as_of"]),
        "counts": Counter(task["state"] for task in tasks or ()),
    }


def report_page(report: Json) -> bytes:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        phrases=phrases, wording=wording, one_line=one_line, proof_from=proof_from
    )
    # The policy allows exactly this style sheet, as a browser reads it: with plain newlines.
    style = read_bytes(os.path.join(_TEMPLATES, "page.css")).replace(b"\r\n", b"\n")
    page = environment.get_template("page.html").render(
        report=report,
        style=Markup(style.decode()),
        style_digest=b64encode(sha256(style).digest()).decode(),
        version=__version__,
        **_drawings(report),
    )
    return harmless(page).encode(errors="backslashreplace")
