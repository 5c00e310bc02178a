"""A host: it runs plugin.py on a terminal, follows its records, and gets a structured result.

python examples/host.py IMAGE TARGET [TOOL ...]

The tool's question can be answered here, in the page, or with `termbus attach`. Ctrl+C stops the whole plugin.
"""

import sys
import threading
from contextlib import suppress
from pathlib import Path

import termbus


def pass_on_answers(plugin):
    with suppress(termbus.TermbusError), open(0, "rb", buffering=0, closefd=False) as keyboard:
        for line in keyboard:
            plugin.write(line.rstrip(b"\r\n"), enter=True)


def show(record):
    if record["type"] == "progress":
        print(f"[{record['current']}/{record['total']}] {record['message']}", flush=True)
    elif record["type"] == "prompt":
        print(f"{record['message']} [y/N]", flush=True)


command = [sys.executable, Path(__file__).with_name("plugin.py"), *sys.argv[1:]]
try:
    # The group keeps two writes from running at once.
    with termbus.Client() as client, client.start(command, pty=True, name="write image", group="writer") as plugin:
        print(f"run {plugin.id}", flush=True)
        threading.Thread(target=pass_on_answers, args=(plugin,), daemon=True).start()
        result = plugin.result(on_record=show)
except termbus.TermbusError as error:
    sys.exit(str(error))
print(f"{result.run.status}: {result.run.result}")
sys.exit(result.exit_code)
