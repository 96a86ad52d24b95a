"""The least that a Python process between a client and a server can do: it copies bytes, and reads none.

bare_relay.py COMMAND... relays stdio, and bare_relay.py URL PORT relays TCP connections.
"""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from threading import Thread
from urllib.parse import urlsplit

CHUNK_BYTES = 2**16


def copy_pipe(source, destination):
    with destination:
        while chunk := os.read(source.fileno(), CHUNK_BYTES):
            destination.write(chunk)
            destination.flush()


def relay_stdio(command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        Thread(target=copy_pipe, args=(sys.stdin.buffer, server.stdin), daemon=True).start()
        copy_pipe(server.stdout, sys.stdout.buffer)


def copy_socket(source, destination):
    with suppress(OSError):
        destination.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        while chunk := source.recv(CHUNK_BYTES):
            destination.sendall(chunk)
        destination.shutdown(socket.SHUT_WR)


def relay_tcp(url, port):
    with socket.create_server(("127.0.0.1", port)) as listener:
        while True:
            client, _ = listener.accept()
            server = socket.create_connection((url.hostname, url.port))
            for ends in ((client, server), (server, client)):
                Thread(target=copy_socket, args=ends, daemon=True).start()


if sys.argv[1].startswith("http://"):
    relay_tcp(urlsplit(sys.argv[1]), int(sys.argv[2]))
else:
    relay_stdio(sys.argv[1:])
