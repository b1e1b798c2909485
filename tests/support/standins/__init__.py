"""Stand-ins for agentkit and Herdr. Each rejects what the real one's documents say it rejects."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

_PROGRAMS = {"ak": "ak", "herdr": "herdr", "herdr-peers": "herdr_peers"}
# For `support.project.PLAN`. A task's prompt names its own surface, and may name earlier ones.
DOES_ANY_TASK = """case $(cat) in
    *src/route.txt*) echo done > src/route.txt ;;
    *src/writer.txt*) echo done > src/writer.txt ;;
    *) mkdir docs && echo done > docs/export.txt ;;
esac && echo Done."""


class StandIns:
    """Puts them first on PATH. Whatever agent they are told to start runs `agent_does`' script."""

    def __init__(self, folder, monkeypatch):
        self.folder = Path(folder)
        self.folder.mkdir()
        for program, module in _PROGRAMS.items():
            source = Path(__file__).with_name(f"{module}.py")
            launcher = self.folder / program
            launcher.write_text(f"#!/bin/sh\nexec '{sys.executable}' -S '{source}' \"$@\"\n")
            launcher.chmod(0o755)
        for name in "panes", "asks":
            (self.folder / name).mkdir()
        (self.folder / "calls").touch()
        self.add_pane("local:w1:p1")
        self.agent_does("echo finished")
        monkeypatch.setenv("PATH", f"{self.folder}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("STANDINS", str(self.folder))
        monkeypatch.setenv("HERDR_ENV", "1")
        monkeypatch.setenv("HERDR_PANE_ID", "w1:p1")
        self._closing = threading.Event()
        self._server = threading.Thread(target=self._serve)
        self._peers = {}

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.join()
        for peer in self._peers.values():
            if peer.poll() is None:
                os.killpg(peer.pid, signal.SIGKILL)
                peer.wait()

    def _serve(self):
        """Plays the Herdr server: a pane's agent is our child, not the asker's."""
        while not self._closing.wait(0.02):
            for ask in self.asks():
                if ask["id"] not in self._peers:
                    self._peers[ask["id"]] = self._start_peer(ask)
                elif self._peers[ask["id"]].poll() is not None:
                    self._pass_on_reply(ask["id"])

    def _start_peer(self, ask):
        file = self.folder / "panes" / ask["address"]
        pane = json.loads(file.read_text())
        body = self.folder / f"body-{ask['id']}"
        body.write_text(ask["body"])
        with body.open() as stdin, (self.folder / f"said-{ask['id']}").open("w") as stdout:
            peer = subprocess.Popen(
                ["sh", self.folder / "agent.sh"],
                cwd=pane["cwd"],
                env={**os.environ, **pane["env"]},
                stdin=stdin,
                stdout=stdout,
                start_new_session=True,
            )
        self._publish(file, pane | {"group": peer.pid})
        return peer

    def _pass_on_reply(self, ask_id):
        if said := (self.folder / f"said-{ask_id}").read_text():
            self._publish(self.folder / f"reply-{ask_id}", said)

    def _publish(self, file, value):
        temporary = self.folder / ".server"
        temporary.write_text(json.dumps(value))
        temporary.replace(file)

    def agent_does(self, script):
        """The script gets the prompt on stdin. What it prints is its reply."""
        (self.folder / "agent.sh").write_text(script)

    def add_pane(self, address, **facts):
        """One that the user opened, with an agent in it."""
        pane = {"cwd": str(self.folder), "env": {}, "agent": "claude", **facts}
        (self.folder / "panes" / address).write_text(json.dumps(pane))

    def panes(self):
        return sorted(os.listdir(self.folder / "panes"))

    def asks(self):
        return [json.loads(file.read_text()) for file in sorted(self.folder.glob("asks/*"))]

    def calls(self, *start):
        calls = map(json.loads, (self.folder / "calls").read_text().splitlines())
        return [call for call in calls if call[: len(start)] == list(start)]
