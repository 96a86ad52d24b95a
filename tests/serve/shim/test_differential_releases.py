"""For a random release, the whole generated shim lists, forwards, refuses and answers as the proxy does.

Set MCPVER_SHIM_RELEASES to try more releases than the suite does.
"""

import json
import os
import random
import subprocess
from collections import Counter
from contextlib import suppress

from helpers.build import accepts
from helpers.gating import Gate
from helpers.node_steps import TOO_MANY_DIGITS, read_comparably
from helpers.random_migrations import random_release, random_value
from helpers.random_steps import awkward_value, random_object
from helpers.serving import LocalProxy

from mcpver.serve.shim.generate import generate_shim

RELEASES = int(os.environ.get("MCPVER_SHIM_RELEASES", "40"))
CALLS_PER_RELEASE = 20
# The server is a transport's two callbacks. It lists its tools, and answers each call with the given result.
DRIVER = """
async function serve({ file, tools, requests }) {
  let received, result, finish;
  const transport = require(file).withMigrations({ start() {}, send: async (reply) => finish(reply) });
  transport.onmessage = ({ id, method, params }) => {
    if (method === "tools/call") received = params;
    transport.send({ jsonrpc: "2.0", id, result: method === "tools/list" ? { tools } : result });
  };
  transport.start();
  const outcomes = [];
  for (const request of requests) {
    received = null;
    result = request.result;
    const reply = await new Promise((resolve) => {
      finish = resolve;
      transport.onmessage({ jsonrpc: "2.0", id: 1, method: request.method, params: request.params });
    });
    outcomes.push({ received, reply });
  }
  return outcomes;
}
const cases = JSON.parse(require("fs").readFileSync(0, "utf8"), (_, value) => Object.freeze(value));
Promise.all(cases.map(serve)).then((outcomes) => console.log(JSON.stringify(outcomes)));
"""


def spoil(chance, value):
    """Replaces or adds something, at any depth."""
    if isinstance(value, list) and value:
        return [spoil(chance, item) for item in value]
    if not isinstance(value, dict) or not value:
        return awkward_value(chance, 1)
    name = chance.choice(list(value))
    return value | chance.choice([random_object(chance, 0), {name: spoil(chance, value[name])}])


def random_call(chance, release):
    old, new_schema = random_value(chance, release.old["inputSchema"]), release.new[0]["inputSchema"]
    is_dispatcher = "arguments" in new_schema["properties"]
    new = {"name": "t", "arguments": old} if is_dispatcher else random_value(chance, new_schema)
    arguments = chance.choice([old, old, old, spoil(chance, old), new, old | new])
    structured = random_value(chance, release.new[0]["outputSchema"])
    spoiled = spoil(chance, structured)
    # The proxy's validator cannot check a result with a lone surrogate, and so leaves its unknown fields in.
    if chance.random() < 0.2 and "ud800" not in json.dumps(spoiled):
        structured = spoiled
    result = {"content": [{"type": "text", "text": json.dumps(structured)}]}
    if chance.random() < 0.8:
        result["structuredContent"] = structured
    name = chance.choice(["t", "t", "t", "t", release.new[0]["name"]])
    return {"method": "tools/call", "params": {"name": name, "arguments": arguments}, "result": result}


def ask_proxy(proxy, request):
    proxy.received.clear()
    proxy.result = request.get("result")
    reply = proxy.exchange(request["method"], request["params"])
    received = proxy.received[0] if proxy.received and request["method"] == "tools/call" else None
    return {"received": read_comparably(json.dumps(received)), "reply": read_comparably(reply)}


def read_json_texts(outcome):
    """The spacing of JSON in a text block may differ, so its value stands in for it."""
    for block in outcome["reply"].get("result", {}).get("content", ()):
        with suppress(ValueError):
            block["text"] = read_comparably(block["text"])
    return outcome


def read_error(outcome):
    result = outcome["reply"]["result"]
    return result["content"][0]["text"] if result.get("isError") else ""


def name_difference(release, in_node, in_python):
    """Names the reason why the two may differ. The shim has no schema validator, and only JavaScript's numbers."""
    if TOO_MANY_DIGITS in read_error(in_node) or "cannot hold exactly" in read_error(in_node):
        return "beyond JavaScript"
    if in_node["received"] and read_error(in_python).startswith("The server no longer takes this call"):
        return "left to the server's validation"
    if read_error(in_node):
        return None
    if in_node["received"] == in_python["received"] and "did run" in read_error(in_python):
        structured = as_plain(in_node["reply"]["result"].get("structuredContent"))
        return None if accepts(release.old["outputSchema"], structured) else "left to the client's validation"
    return None


def as_plain(value):
    if isinstance(value, tuple):
        return json.loads(str(value[1]))
    if isinstance(value, dict):
        return {key: as_plain(member) for key, member in value.items()}
    return list(map(as_plain, value)) if isinstance(value, list) else value


def test_the_shim_serves_a_random_release_as_the_proxy_does(tmp_path):
    cases, served = [], []
    for seed in range(RELEASES):
        chance = random.Random(seed)
        release = random_release(chance)
        gate = Gate(release.old).check(release.new, release.tables)
        if any(finding.is_problem for finding in gate.blocking):
            continue
        manifest, file = gate.release().manifest(), tmp_path / f"shim{seed}.cjs"
        file.write_text(generate_shim(manifest, file.name), encoding="utf-8")
        requests = [random_call(chance, release) for _ in range(CALLS_PER_RELEASE)]
        requests.insert(chance.randint(0, 1), {"method": "tools/list", "params": {}})
        cases.append({"file": str(file), "tools": release.new, "requests": requests})
        served.append((seed, release, manifest, requests))
    run = subprocess.run(
        ["node", "-e", DRIVER], input=json.dumps(cases).encode(), capture_output=True, timeout=300
    )
    assert run.returncode == 0, run.stderr.decode()

    counts = Counter()
    for (seed, release, manifest, requests), outcomes in zip(
        served, read_comparably(run.stdout), strict=True
    ):
        proxy = LocalProxy(manifest, release.new)
        for request, in_node in zip(requests, map(read_json_texts, outcomes), strict=True):
            in_python = read_json_texts(ask_proxy(proxy, request))
            if in_node == in_python:
                counts["same error" if read_error(in_node) else "same"] += 1
                continue
            difference = name_difference(release, in_node, in_python)
            assert difference, f"seed {seed}: {request}\nNode:   {in_node}\nPython: {in_python}"
            counts[difference] += 1
    assert counts["same"] > counts["same error"] > RELEASES, counts
    assert counts["same"] + counts["same error"] > 0.85 * counts.total(), counts
    assert counts["beyond JavaScript"] < 0.02 * counts.total(), counts
