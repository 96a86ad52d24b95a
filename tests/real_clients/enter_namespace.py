"""The first process in a new namespace: sets up loopback and /etc, and then runs a command as an ordinary user.

Arguments: the descriptor of a socket to the test, the scratch /etc, the model's port, the user's id, the command.
"""

import fcntl
import socket
import struct
import subprocess
import sys

SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1

descriptor, etc, port, user_id, *command = sys.argv[1:]
with socket.socket() as control:
    fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
subprocess.run(["mount", "--bind", etc, "/etc"], check=True)

# A socket stays in the namespace where it was made, so the test can serve the mock model from outside.
with (
    socket.socket(fileno=int(descriptor)) as test,
    socket.create_server(("127.0.0.1", int(port))) as listener,
):
    socket.send_fds(test, [b"listener"], [listener.fileno()])

sys.exit(subprocess.call(["unshare", f"--map-user={user_id}", f"--map-group={user_id}", "--", *command]))
