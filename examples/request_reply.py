"""Run a command by request and reply, with only pyzmq and msgpack.

python examples/request_reply.py PATH/TO/connection.json ls -l

`termbus status` prints where connection.json is.
"""

import json
import os
import sys
from pathlib import Path

import msgpack
import zmq

connection = json.loads(Path(sys.argv[1]).read_text())
control = zmq.Context().socket(zmq.REQ)
control.linger = 0
# Sending then fails if termbus is not there, where it would otherwise wait for ever.
control.immediate, control.sndtimeo = True, 2000
if curve := connection.get("curve"):
    keys = (curve[name].encode() for name in ("server_key", "public_key", "secret_key"))
    control.curve_serverkey, control.curve_publickey, control.curve_secretkey = keys
control.connect(connection["control"])


def call(op, **args):
    try:
        control.send(msgpack.packb({"v": 1, "op": op, "args": args}))
    except zmq.Again:
        sys.exit("termbus is not running: start it with `termbus up --background`")
    reply = msgpack.unpackb(control.recv())
    if not reply["ok"]:
        sys.exit(f"{reply['error']['code']}: {reply['error']['message']}")
    return reply["result"]


run = call("run", argv=sys.argv[2:], cwd=os.getcwd())
run = call("wait", id=run["id"])

offset = 0
while offset < run["end_offset"]:
    page = call("read", id=run["id"], offset=offset)
    if page["truncated"]:
        print(f"[{page['offset'] - offset} bytes are no longer in the log]", file=sys.stderr)
    for chunk in page["chunks"]:
        (sys.stderr if chunk["stream"] == "stderr" else sys.stdout).buffer.write(chunk["data"])
    offset = page["next"]

if run["status"] != "succeeded":
    print(f"run {run['id']} {run['status']}: {run['message']}", file=sys.stderr)
    sys.exit(run["exit_code"] or 1)
