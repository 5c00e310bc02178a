"""Counts visits. Change GREETING while the stack is up, and termbus restarts this server."""

import json
import os
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from store import redis

GREETING = "Welcome"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/healthz":
            self.send_json({"redis": redis("PING")})
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        if self.path == "/visits":
            self.send_json({"title": f"{GREETING} to {redis('GET', 'site')}", "visits": int(redis("INCR", "visits"))})
        else:
            self.send_error(404)

    def send_json(self, value: object) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


# A stop begins with SIGINT.
with ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler) as server, suppress(KeyboardInterrupt):
    print(f"listening on port {server.server_port}")
    server.serve_forever()
