"""terminado on a loopback port, with a new terminal for each socket: terminado_server.py PORT ARGV..."""

import asyncio
import sys

from terminado import TermSocket, UniqueTermManager
from tornado.web import Application


async def main() -> None:
    terminals = UniqueTermManager(shell_command=sys.argv[2:])
    Application([("/ws", TermSocket, {"term_manager": terminals})]).listen(int(sys.argv[1]), "127.0.0.1")
    await asyncio.Event().wait()


asyncio.run(main())
