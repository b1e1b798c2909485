"""Our side of a conversation with a Herdr peer. The supervisor runs `main` in an agent's place."""

import json
import math
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from dwp_git.agents import supervisor_files as run_folder
from dwp_git.agents.output.activity import without_terminal_codes
from dwp_git.agents.output.report import LONGEST_TEXT
from dwp_git.agents.supervisor_files import read_note, write_note
from dwp_git.files import remove_if_present

# A reply is typed into the asking pane, where only an agent can receive it; a file always arrives.
_REPLY_FILE = ".dwp-reply.txt"
_CLOSING_WORDS = """

Your folder for this task is {folder}; change no file elsewhere. As the very last step before \
you reply, also write your reply to {name} in that folder.
"""
_LOOK_SECONDS = 0.5
_CALL_SECONDS = 120
_DISMISS_SECONDS = 4
_CONNECTION = ("HERDR_ENV", "HERDR_PANE_ID", "HERDR_SOCKET_PATH")
_PEERS_EXITS = {
    1: "Herdr reported an error",
    2: "wrong usage",
    3: "refused by the protocol",
    4: "refused by policy",
    5: "timed out",
    6: "not in a live Herdr pane",
}
_HOPELESS_EXITS = (2, 3, 6)
# herdr-peers rejects control characters, invisible ones, and those that reorder text.
_REJECTED = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
)


class PeerOrder(NamedTuple):
    """Whom to ask. Without an `address`, a pane is opened and an agent is started in it."""

    run_dir: str
    timeout: float
    writes: bool
    kind: str
    address: str | None = None
    remote: bool = False
    profile: str | None = None
    arguments: Sequence[str] = ()  # for the new pane's agent
    inherited: Sequence[str] = ()  # the names of our variables that the new pane gets too
    variables: Mapping[str, str] = {}


def sendable(text: str) -> str:
    """Returns the text without the characters that herdr-peers rejects."""
    return re.sub(_REJECTED, "", without_terminal_codes(text))


class _Failure(Exception):
    def __init__(self, command: list[str], code: int, said: str):
        meaning = _PEERS_EXITS.get(code) if command[0] == "herdr-peers" else None
        super().__init__(f"{' '.join(command[:2])}: {meaning or f'exit {code}'}: {said.strip()}")
        self.code = code
        cannot_start = command[0] == "ak" or command[1] == "agent"
        self.fatal = cannot_start or (command[1] != "wait" and code in _HOPELESS_EXITS)


def _call(*command: str, stdin: str = "", timeout: float | None = _CALL_SECONDS) -> str:
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _Failure(list(command), 1, str(error)) from None
    if done.returncode:
        raise _Failure(list(command), done.returncode, done.stderr or done.stdout)
    return done.stdout


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def main(order: str) -> int:
    # With this set, herdr-peers would copy its records into a plan folder.
    os.environ.pop("DWP_PLAN", None)
    try:
        reply = _Conversation(PeerOrder(*json.loads(order))).hold()
    except _Failure as failure:
        print(json.dumps({"error": str(failure), "fatal": failure.fatal}), flush=True)
        return failure.code
    print(json.dumps({"text": reply}), flush=True)
    return 0


class _Conversation:
    def __init__(self, order: PeerOrder):
        self._order = order
        self._reply_file = os.path.abspath(_REPLY_FILE)
        self._facts: dict[str, object] = {}

    def _remember(self, **facts: object) -> None:
        """Notes facts for `dismiss`, since this process may be killed at any moment."""
        self._facts |= facts
        write_note(self._order.run_dir, run_folder.PEER, **self._facts)

    def hold(self) -> str:
        connection = {name: os.environ[name] for name in _CONNECTION if name in os.environ}
        self._remember(connection=connection, reply_file=self._reply_file)
        address = self._order.address or self._open_pane()
        ask = _call(*self._asking(address), stdin=self._message()).strip()
        self._remember(ask=ask, busy=bool(self._order.address) and not self._order.remote)
        _say(f"waiting for {address} to reply")
        reply = self._await_reply(ask)
        self._remember(busy=False)
        return reply

    def _open_pane(self) -> str:
        order = self._order
        inherited = {name: os.environ[name] for name in order.inherited}
        variables = {**inherited, **order.variables, "HERDR_PEERS_DEPTH": "1"}
        settings = [f"{name}={value}" for name, value in variables.items()]
        if order.profile:  # herdr-peers only records a profile; these variables pick the account.
            settings += filter(
                None, _call("ak", "env", order.kind, f"@{order.profile}").split("\n")
            )
        split = ["herdr", "pane", "split", "--current", "--direction", "right", "--no-focus"]
        options = [word for setting in settings for word in ("--env", setting)]
        said = _call(*split, "--cwd", os.getcwd(), *options)
        try:
            pane = str(json.loads(said)["result"]["pane"]["pane_id"])
        except ValueError, LookupError, TypeError:
            raise _Failure(split, 1, f"its answer names no pane: {said}") from None
        self._remember(pane=pane)
        self._start_agent(pane)
        return f"local:{pane}"

    def _start_agent(self, pane: str) -> None:
        """Returns when the agent is ready. Only a person may answer a question at its start."""
        order, name = self._order, f"dwp-{os.urandom(6).hex()}"
        start = ["herdr", "agent", "start", name, "--kind", order.kind, "--pane", pane]
        try:
            _call(*start, *(["--", *order.arguments] if order.arguments else []))
        except _Failure as failure:
            if "agent_not_ready" not in str(failure):
                raise
            _say(f"{order.kind} asks a question in the pane {pane}: answer it there")
            # The supervisor's time-out ends this wait.
            _call(
                "herdr", "agent", "wait", name, "--until", "idle", "--until", "done", timeout=None
            )

    def _asking(self, address: str) -> list[str]:
        command = ["herdr-peers", "ask", address, "-", "--task", os.environ["DWP_TASK"]]
        if self._order.writes:
            command += ["--worktree", os.getcwd()]
        if self._order.profile:
            command += ["--profile", self._order.profile]
        return command

    def _message(self) -> str:
        text = sys.stdin.buffer.read().decode(errors="replace")
        if not self._order.remote:
            text = text.rstrip() + _CLOSING_WORDS.format(folder=os.getcwd(), name=_REPLY_FILE)
        return sendable(text)

    def _await_reply(self, ask: str) -> str:
        command = ["herdr-peers", "wait", ask, "--timeout", str(math.ceil(self._order.timeout))]
        pipe, seen = subprocess.PIPE, None
        waiting = subprocess.Popen(
            command, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
        )
        while True:
            with suppress(subprocess.TimeoutExpired):
                reply, complaint = waiting.communicate(timeout=_LOOK_SECONDS)
                break
            before, seen = seen, self._written_reply()
            if seen and seen == before:
                return seen
        written = self._written_reply()
        if waiting.returncode == 0:
            self._remember(ask=None)
        elif not written:
            raise _Failure(command, waiting.returncode, complaint)
        return written or reply

    def _written_reply(self) -> str | None:
        if os.path.islink(self._reply_file) or not os.path.isfile(self._reply_file):
            return None
        with open(self._reply_file, encoding="utf-8", errors="replace") as file:
            # Twice what is kept, so that a secret at the cut is still whole when it is masked.
            return file.read(2 * LONGEST_TEXT).strip()


def dismiss(run_dir: str, *, close_pane: bool) -> None:
    """Closes an ask that is still open, and the pane if we opened it. A peer's own pane stays."""
    facts = read_note(run_dir, run_folder.PEER)
    commands = []
    if facts.get("ask"):
        commands.append(["herdr-peers", "cancel", facts["ask"], "--reason", "git dwp is done"])
    if facts.get("pane") and close_pane:
        commands.append(["herdr", "pane", "close", facts["pane"]])
    environment = {name: value for name, value in os.environ.items() if name != "DWP_PLAN"}
    for command in commands:
        # Either may be closed already.
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                command,
                input=b"",
                capture_output=True,
                env=environment | facts["connection"],
                timeout=_DISMISS_SECONDS,
            )
    if facts.get("reply_file"):
        remove_if_present(facts["reply_file"])
    write_note(run_dir, run_folder.PEER, busy=facts.get("busy", False))
