"""A scripted model on loopback, speaking the APIs that claude and codex use."""

import json
import threading
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

TOKENS_IN, TOKENS_OUT = 100, 20


class Write(NamedTuple):
    path: str
    content: str


class Shell(NamedTuple):
    command: str


class Tool(NamedTuple):
    """A call of any of the agent's tools."""

    name: str
    arguments: dict


class Stall:
    """No answer, until the server closes."""


class Refusal(NamedTuple):
    status: int
    type: str
    message: str
    headers: Mapping = {}
    fields: Mapping = {}  # more fields of the error object


def _named(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _anthropic(step, call_id):
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        name, arguments = "Bash", step._asdict()
        if isinstance(step, Tool):
            name, arguments = step
        elif isinstance(step, Write):
            name, arguments = "Write", {"file_path": step.path, "content": step.content}
        block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": 0}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "end_turn" if isinstance(step, str) else "tool_use"}
    return _named(
        {"type": "message_start", "message": {**message, "model": "scripted", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": TOKENS_OUT}},
        {"type": "message_stop"},
    )


def _responses(step, call_id):
    if isinstance(step, Write):
        step = Shell(f"printf %s '{step.content}' > '{step.path}'")
    if isinstance(step, Shell):
        step = Tool("exec_command", {"cmd": step.command})
    if isinstance(step, Tool):
        item = {"type": "function_call", "call_id": call_id, "name": step.name}
        item["arguments"] = json.dumps(step.arguments)
    else:
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "content": content}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    usage["total_tokens"] = TOKENS_IN + TOKENS_OUT
    return _named(
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id, "usage": usage}},
    )


class ModelServer(ThreadingHTTPServer):
    """`scripts` maps words of a prompt to the steps that answer it, the last being the final text.

    It also stands as the agents' proxy, and refuses whatever they try to reach elsewhere.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}
        self.requests = []
        self.stalled = threading.Event()
        self._closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Ignores an agent that was ended before it had its answer."""

    def next_step(self, body, call_marker):
        """Each request repeats the conversation, so its tool results say how far it has come."""
        steps = next((steps for words, steps in self.scripts.items() if words in body), ["Hello."])
        done = body.count(call_marker)
        return steps[min(done, len(steps) - 1)], f"call_{done}"

    def answer(self, path, body):
        """Returns the status, the headers and the content."""
        speak, marker = _responses, '"function_call_output"'
        if path.startswith("/v1/messages"):
            speak, marker = _anthropic, '"tool_use_id"'
        step, call_id = self.next_step(body, marker)
        if isinstance(step, Stall):
            self.stalled.set()
            self._closing.wait()
            step = Refusal(500, "api_error", "The server has closed")
        if isinstance(step, Refusal):
            return refused(step)
        return 200, {"Content-Type": "text/event-stream"}, speak(step, call_id)


def refused(refusal):
    error = {"type": refusal.type, "code": refusal.type, "message": refusal.message}
    content = json.dumps({"type": "error", "error": error | refusal.fields})
    return refusal.status, {"Content-Type": "application/json", **refusal.headers}, content


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append(json.loads(body))
        status, headers, content = self.server.answer(self.path, body)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content.encode())))
        self.end_headers()
        self.wfile.write(content.encode())

    def log_message(self, *_):
        pass
