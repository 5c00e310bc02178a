"""Leaves a grandchild whose parent is gone, on no console, and writes its pid to a file. Then `stay`s or `leave`s."""

import os
import subprocess
import sys
import time

role, pid_file = sys.argv[1:]
again = [sys.executable, "-S", __file__]
if role == "parent":
    subprocess.Popen([*again, "orphan", pid_file], creationflags=subprocess.DETACHED_PROCESS)
elif role == "orphan":
    with open(pid_file + ".new", "w") as file:
        file.write(str(os.getpid()))
    os.rename(pid_file + ".new", pid_file)
    time.sleep(600)
else:
    subprocess.run([*again, "parent", pid_file])
    while not os.path.exists(pid_file):
        time.sleep(0.02)
    print("ready", flush=True)
    time.sleep(600 if role == "stay" else 0)
