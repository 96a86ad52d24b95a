"""A stdio server that gives the answers in a JSON file, and logs each call: parrot.py FILE.

`answers` has, by tool, the replies in their order; the last one repeats. "hang", "wedge" and "die" misbehave.
"""

import json
import sys
import time
from pathlib import Path

from scripted import answer, send

script = json.loads(Path(sys.argv[1]).read_text())
log = Path(sys.argv[1]).with_suffix(".calls")
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request or "method" not in request:
        continue
    if request["method"] == "tools/call":
        params = request["params"]
        earlier = [json.loads(row) for row in log.read_text().splitlines()] if log.exists() else []
        with log.open("a") as file:
            print(json.dumps([params["name"], params["arguments"]]), file=file)
        replies = script["answers"][params["name"]]
        reply = replies[min(sum(name == params["name"] for name, _ in earlier), len(replies) - 1)]
        if reply == "die":
            sys.exit("died with the customer Ada Lovelace in hand")
        if reply == "wedge":
            time.sleep(60)
        if reply == "hang":
            continue
    else:
        reply = answer(script, request)
    send({"jsonrpc": "2.0", "id": request["id"], **reply})
