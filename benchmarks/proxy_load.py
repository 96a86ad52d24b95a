"""100,000 aliased calls with 100 in flight, then 20 MB results, through each form of the proxy.

Each reply is checked against its own request, and the counts against the calls.
"""

import asyncio
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from proxy_rig import ECHO, bare_client, listening, proxy_in, resident_mb

CALLS, IN_FLIGHT = int(sys.argv[1]) if sys.argv[1:] else 100_000, 100
LARGE_CALLS, LARGE_BYTES = 30, 20_000_000


async def load(title, target, database, pid=None):
    async with bare_client(target) as (call, child):
        pid, numbers, wrong, memory, start = pid or child, iter(range(CALLS)), 0, [], time.monotonic()

        async def work():
            nonlocal wrong
            for number in numbers:
                is_right = await call("say", {"words": str(number)}) == str(number)
                wrong += not is_right
                if (number + 1) % (CALLS // 10) == 0:
                    memory.append(resident_mb(pid))

        await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))
        rate, large = CALLS / (time.monotonic() - start), []
        for number in range(LARGE_CALLS):
            mark = f"{number:04}"
            wrong += await call("say", {"words": mark, "times": LARGE_BYTES // 4}) != mark * (
                LARGE_BYTES // 4
            )
            large.append(resident_mb(pid))
        await asyncio.sleep(2)
        peak = resident_mb(pid, "VmHWM")
    with sqlite3.connect(database) as connection:
        [counted] = connection.execute("SELECT sum(calls) FROM calls WHERE old_name = 'say'").fetchone()
    database.unlink()
    third = LARGE_CALLS // 3
    print(
        f"{title}: {wrong} wrong, {counted:,} of {CALLS + LARGE_CALLS:,} counted, {rate:,.0f} a second; "
        f"{memory[0]:.0f} MB after a tenth, {memory[-1]:.0f} MB at the end; with large results at most "
        f"{max(large[:third]):.0f} MB after the first {third}, "
        f"{max(large[-third:]):.0f} MB after the last, peak {peak:.0f} MB",
        flush=True,
    )


async def main(folder):
    proxy, database = proxy_in(folder), folder / "usage.db"
    await load("stdio", [*proxy, "--", *ECHO], database)
    with listening(ECHO) as (url, _):
        with listening([*proxy, url, "--listen"]) as (ours, pid):
            await load("HTTP", ours, database, pid)
        await load("stdio to HTTP", [*proxy, url], database)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
