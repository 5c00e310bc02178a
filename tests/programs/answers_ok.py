"""Listens on an address and a port, and answers every connection with an HTTP 200."""

import socket
import sys
from contextlib import suppress

address, port = sys.argv[1], int(sys.argv[2])
server = socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
while True:
    with server.accept()[0] as client, suppress(OSError):
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
