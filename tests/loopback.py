"""A web site on loopback that records what it is asked."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Reply(NamedTuple):
    body: bytes | str = b""
    status: int = 200
    headers: dict | None = None


class Request(NamedTuple):
    path: str
    time: float
    headers: dict
    method: str = "GET"
    body: bytes = b""


def page(*links, title="", text=""):
    anchors = "".join(f'<li><a href="{link}">{link}</a></li>' for link in links)
    paragraphs = "".join(f"<p>{line}</p>" for line in text.split("\n") if line)
    return (
        f'<html><head><meta charset="utf-8"><title>{title}</title></head><body><nav><ul>{anchors}</ul></nav>'
        f"<h1>{title}</h1><article>{paragraphs}</article></body></html>"
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    disable_nagle_algorithm = True

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, time.monotonic(), dict(self.headers), self.command, sent)
        self.server.requests.append(request)
        reply = self.server.pages.get(self.path, self.server.fallback)
        reply = reply(request) if callable(reply) else reply
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "text/html",
            "Content-Length": len(body),
            **(reply.headers or {}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *arguments):
        pass


class Site(ThreadingHTTPServer):
    """`pages` maps a path to a body, a Reply, or a function of the request that gives one."""

    request_queue_size = 128

    def __init__(self, pages=None, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.fallback, self.requests = dict(pages or {}), Reply(status=404), []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def handle_error(self, *arguments):
        """A crawler that is killed hangs up in mid-reply."""

    def close(self):
        self.shutdown()
        self.server_close()


def in_turn(*replies):
    """Gives each reply once, and then the last for ever."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]
