"""Just enough of a Redis client. As a program, it sends its arguments as one command."""

import os
import socket
import sys

# Every process and task of a stack is told the ports of all of them.
ADDRESS = "127.0.0.1", int(os.environ["TERMBUS_PORT_REDIS"])


def redis(*words: str) -> str:
    """Send one command, and return its reply. A key that is not set gives the empty string."""
    request = f"*{len(words)}\r\n" + "".join(f"${len(word.encode())}\r\n{word}\r\n" for word in words)
    with socket.create_connection(ADDRESS) as connection, connection.makefile("rb") as reply:
        connection.sendall(request.encode())
        line = reply.readline().decode().strip()
        kind, value = line[:1], line[1:]
        if kind == "$":
            return reply.read(max(int(value), 0)).decode()
        if kind in ("+", ":"):
            return value
        raise ConnectionError(value or "Redis has closed the connection")


if __name__ == "__main__":
    print(redis(*sys.argv[1:]))
