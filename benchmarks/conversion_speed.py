"""What conversions cost the stdio proxy, as ratios of CPU time within one run. Linux only."""

import asyncio
import gc
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from proxy_rig import ECHO, bare_client, cpu_seconds

from mcpver.release.manifest.builder import encode_manifest

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from helpers.build import INTEGER, NUMBER, STRING, array, closed, record, tool
from helpers.serving import LocalProxy, manifest_of

ROUNDS, CALLS_PER_ROUND = 30, 50
CALLS = {"aliased": ("say", {"words": "a,b"}), "converted": ("say_all", {"words": ["a", "b"]})}


def write_manifest(folder):
    old = [tool("say", "", record(words=STRING)), tool("say_all", "", record(words=array(STRING)))]
    rename = {"to": "echo", "mode": "forward", "params": {"words": "text"}}
    manifest = manifest_of(
        old,
        [tool("echo", "", record(text=STRING))],
        rename=[rename | {"from": "say"}, rename | {"from": "say_all"}],
        convert=[{"tool": "say_all", "param": "words", "cast": "join"}],
    )
    (folder / "manifest.json").write_bytes(encode_manifest(manifest))
    return ["--manifest", str(folder / "manifest.json"), "--usage-db", str(folder / "usage.db")]


def list_descendants(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(word) for task in tasks for word in task.read_text().split()]
    return children + [descendant for child in children for descendant in list_descendants(child)]


async def measure_calls(folder):
    """Alternates the two kinds of call on one proxy, in front of a trivial server of the official SDK."""
    command = [sys.executable, "-m", "mcpver", "proxy", *write_manifest(folder), "--", *ECHO]
    async with bare_client(command) as (call, proxy):
        for name, arguments in CALLS.values():
            assert await call(name, arguments) == "a,b"
        groups = {"proxy and server": [proxy, *list_descendants(proxy)], "proxy alone": [proxy]}
        costs = {(group, kind): [] for group in groups for kind in CALLS}
        for _ in range(ROUNDS):
            for kind, (name, arguments) in CALLS.items():
                before = {group: sum(map(cpu_seconds, pids)) for group, pids in groups.items()}
                for _ in range(CALLS_PER_ROUND):
                    await call(name, arguments)
                for group, pids in groups.items():
                    costs[group, kind].append((sum(map(cpu_seconds, pids)) - before[group]) / CALLS_PER_ROUND)
    for group in groups:
        aliased, converted = (costs[group, kind] for kind in CALLS)
        ratio = statistics.median(one / other for one, other in zip(converted, aliased, strict=True))
        micros = 1e6 * statistics.median(aliased)
        print(f"{group}: a converted call costs {ratio:.3f} times an aliased one ({micros:.0f} µs)")


def prepare_result(rows):
    """Gives a proxy whose server's every row is moved, scaled, pruned, checked, and repeated as text."""
    old = tool("list", outputSchema=closed(rows=array(closed("price", price=NUMBER, sku=STRING))))
    new = tool(
        "list", outputSchema=record(rows=array(record("cents", cents=INTEGER, sku=STRING, stock=INTEGER)))
    )
    conversion = {"tool": "list", "result": "rows[].price", "to": "rows[].cents", "scale": 100}
    proxy = LocalProxy(manifest_of([old], [new], convert=[conversion]), [new], pin="1.0.0")
    value = {"rows": [{"cents": 1999 + row, "sku": f"S{row}", "stock": row} for row in range(rows)]}
    result = {"content": [{"type": "text", "text": json.dumps(value)}], "structuredContent": value}
    proxy.result = json.dumps(result).encode()
    assert proxy.call("list")["structuredContent"]["rows"][0] == {"price": 19.99, "sku": "S0"}
    return proxy


def time_replies(proxy, count):
    started = time.process_time()
    for _ in range(count):
        proxy.exchange("tools/call", {"name": "list"})
    return (time.process_time() - started) / count


def measure_results():
    """Alternates the two sizes, for equal numbers of rows, so that other load falls on both alike."""
    small, large = prepare_result(1_000), prepare_result(10_000)
    # As the proxy does when it starts.
    gc.freeze()
    gc.set_threshold(2_000, 10, 10)
    rounds = [(time_replies(small, 10), time_replies(large, 1)) for _ in range(7)]
    millis = 1000 * statistics.median(one for one, _ in rounds)
    ratio = statistics.median(other / one for one, other in rounds)
    print(f"a result of 1,000 rows: {millis:.0f} ms; of 10,000: {ratio:.1f} times that")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure_calls(Path(scratch)))
    measure_results()
