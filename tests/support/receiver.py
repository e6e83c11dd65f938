"""A loopback HTTP server that keeps what it is sent, and answers as it is told."""

import json
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIGNING_SECRET = "whsec_c2NvcmV3YXRjaCB0ZXN0cyBzaWduIHdpdGggdGhpcw=="


@dataclass
class Answer:
    status: int = 200
    body: str = "ok"
    headers: dict = field(default_factory=dict)


HANG = Answer(0)  # says nothing until the receiver closes


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """`with Receiver(500, HANG) as receiver`: those answers first, and then `receiver.usual`.

    An answer is a status, an Answer, or a function from the Request to either.
    """

    def __init__(self, *answers, usual=200):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.usual = list(answers), usual
        self.requests = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Senders are killed on purpose."""

    @property
    def channel(self):
        """The settings of a signed webhook channel that points here."""
        return {"type": "webhook", "url": f"{self.url}/hook", "secret": SIGNING_SECRET}

    def events(self, type=""):
        """The webhook bodies whose type starts so, repeats included."""
        return [request.json for request in self.requests if request.json["type"].startswith(type)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers.get("content-length", 0))
        request = Request(self.command, self.path, self.headers, self.rfile.read(length))
        if len(request.body) < length:
            return
        answer = self.server.answers.pop(0) if self.server.answers else self.server.usual
        self.server.requests.append(request)
        answer = answer(request) if callable(answer) else answer
        if answer is HANG:
            self.server.closing.wait()
            return
        answer = Answer(answer) if isinstance(answer, int) else answer
        self.send_response(answer.status)
        for name, value in (answer.headers | {"content-length": len(answer.body.encode())}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(answer.body.encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass
