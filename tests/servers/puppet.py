"""A stdio server whose every byte comes from, and goes to, a test on a socket: puppet.py PORT."""

import os
import socket
import sys
import threading

test = socket.create_connection(("127.0.0.1", int(sys.argv[1])))


def forward():
    while chunk := os.read(0, 65_536):
        test.sendall(chunk)
    test.shutdown(socket.SHUT_WR)


threading.Thread(target=forward, daemon=True).start()
while chunk := test.recv(65_536):
    sys.stdout.buffer.write(chunk)
    sys.stdout.flush()
os._exit(3)
