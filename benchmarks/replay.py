"""How fast replay checks recorded calls against schemas, and how a live replay compares with a bare client loop."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SERVER = [sys.executable, str(Path(__file__).resolve().parent.parent / "examples/parcels/drifting.py")]
REPLAY = [sys.executable, "-m", "mcpver", "replay", "--format", "json", "--transcripts"]
LIVE_CALLS, ROUNDS = 5_000, 5
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def bare_loop(calls):
    """The least that a client can do: write a call, and parse the reply. It carries ids by their place in a list."""
    with subprocess.Popen(SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        parcels = []
        for number in range(calls):
            name, arguments = (
                ("get_parcel", {"id": parcels[number % 10]["id"]})
                if number % 5
                else ("find_parcels", {"sender_id": "acme"})
            )
            params = {"name": name, "arguments": arguments, "_meta": META}
            request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            result = json.loads(server.stdout.readline())["result"]
            parcels = result["structuredContent"].get("parcels", parcels)
            yield {"name": name, "arguments": arguments, "result": result}


def replayed(path, *words):
    """Seconds, peak megabytes and the report of a whole process."""
    started = time.perf_counter()
    with subprocess.Popen(
        [*REPLAY, path, *words], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        peak = 0
        os.set_blocking(process.stdout.fileno(), False)
        output = b""
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(
                [peak, *(int(row.split()[1]) for row in status.splitlines() if row.startswith("VmHWM"))]
            )
            output += process.stdout.read() or b""
            time.sleep(0.02)
        output += process.stdout.read()
    return time.perf_counter() - started, peak / 1024, json.loads(output)


def main(folder):
    lines = [json.dumps(call) + "\n" for call in bare_loop(LIVE_CALLS)]
    path = folder / "calls.jsonl"
    for calls in (10_000, 100_000, 500_000):
        with path.open("w") as file:
            file.writelines(lines[number % len(lines)] for number in range(calls))
        seconds, peak, report = replayed(path, "--schema-only", "--", *SERVER)
        assert (report["checked"], report["findings"]) == (calls, [])
        print(
            f"{calls:,} calls ({path.stat().st_size / 1e6:.0f} MB) against schemas: {seconds:.1f} s, {peak:.0f} MB"
        )

    path.write_text("".join(lines))
    ratios, bare = [], []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        assert sum(1 for _ in bare_loop(LIVE_CALLS)) == LIVE_CALLS
        bare.append(time.perf_counter() - started)
        seconds, peak, report = replayed(path, "--", *SERVER)
        assert (report["executed"], report["findings"]) == (LIVE_CALLS, [])
        ratios.append(seconds / bare[-1])
    print(
        f"{LIVE_CALLS:,} live calls: a bare loop takes {statistics.median(bare):.1f} s, and replay "
        f"{statistics.median(ratios):.2f} times that ({min(ratios):.2f} to {max(ratios):.2f}), in {peak:.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
