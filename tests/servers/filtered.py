"""A stdio server that hides the tools which its own filter names, and logs how it was started.

The first argument is a JSON list of tools. Starts are logged in the file that SHOP_LOG names.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path

from scripted import answer

parser = argparse.ArgumentParser()
parser.add_argument("tools", type=json.loads)
parser.add_argument("--disabled-tools", default=os.environ.get("DISABLE_TOOLS", ""))
parser.add_argument("--value", default="")
parser.add_argument("--meet", nargs=2, type=Path, help="create the first file, and wait for the second")
parser.add_argument("--crash", action="store_true")
options = parser.parse_args()

if options.crash:
    sys.exit(f"cannot start with {options.value}")
with open(os.environ["SHOP_LOG"], "a") as log:
    log.write(json.dumps({"cwd": os.getcwd(), "value": options.value, "A": os.environ.get("A")}) + "\n")
if options.meet:
    options.meet[0].touch()
    while not options.meet[1].exists():
        time.sleep(0.02)
tools = [tool for tool in options.tools if tool["name"] not in options.disabled_tools.split(",")]
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer({"tools": tools}, request)
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
