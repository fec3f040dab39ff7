"""Answers /slow/SECONDS after redis has slept so long, and /other after a nap of its own.
/hold says so, and naps until /release.

Usage: app.py REDIS-PORT single|threads. Prints its port.
"""

import http.server
import socket
import sys
import time

held = []


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/slow/"):
            with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as redis:
                redis.sendall(f"DEBUG SLEEP {self.path.split('/')[2]}\r\n".encode())
                redis.recv(64)
        elif self.path == "/hold":
            held.append(self)
            print("holding", flush=True)
            while held:
                time.sleep(0.1)  # line: hold
        elif self.path == "/release":
            held.clear()
        else:
            time.sleep(0.03)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


kind = http.server.HTTPServer if sys.argv[2] == "single" else http.server.ThreadingHTTPServer
server = kind(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
