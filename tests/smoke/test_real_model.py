"""A real chat model, behind a compatible URL. It needs about 8 GB and a quarter of an hour, so it is opt-in."""

import json
import os
import re
import subprocess
from contextlib import suppress

import pytest
from helpers.build import INTEGER, STRING, record, tool
from helpers.providers import Bench, asked_in, completion
from helpers.running import http_mock

TORCH_PYTHON = os.environ.get("MCPVER_TEST_TORCH_PYTHON")

# Runs in that other Python: a line of messages in, a line with the reply out. It samples as the model's card does.
WORKER = """
import json, sys, torch
from transformers import AutoModelForCausalLM, AutoTokenizer

pytestmark = pytest.mark.slow

name = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
torch.set_num_threads(1)
torch.manual_seed(0)
tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
for line in sys.stdin:
    given = tokenizer.apply_chat_template(json.loads(line), add_generation_prompt=True, return_tensors="pt")
    length = given["input_ids"].shape[1]
    reply = model.generate(**given, max_new_tokens=80, do_sample=True, temperature=0.2, top_p=0.9)[0, length:]
    print(json.dumps([tokenizer.decode(reply, skip_special_tokens=True), length, len(reply)]), flush=True)
"""
# The model's chat template drops `tools`, so they go into the system message, with the tags that it was tuned on.
SYSTEM = """\
You are an expert in composing functions. Answer the user's request with calls to these tools:
<tools>{tools}</tools>

Reply in exactly this format, with no other text. If no call is needed, give the empty list [].
<tool_call>[
{{"name": "func_name1", "arguments": {{"argument1": "value1"}}}}
]</tool_call>"""

WHERE, PRICE = "Show where a parcel is now.", "Show what the delivery of a parcel cost."
BY_ID = record("id", id=STRING)
INSURE = record("id", "dollars", id=STRING, dollars=INTEGER)


def calls_in(text):
    with suppress(ValueError, TypeError, KeyError):
        listed = json.loads(re.search(r"<tool_call>(.*?)</tool_call>", text, re.DOTALL)[1])
        return [(call["name"], call["arguments"]) for call in listed]
    return []


@pytest.mark.skipif(
    not TORCH_PYTHON, reason="set MCPVER_TEST_TORCH_PYTHON to a Python with torch and transformers"
)
def test_smollm_follows_swapped_descriptions_and_ignores_a_mended_typo(tmp_path):
    # The first two names say nothing, so that the descriptions decide.
    bench = Bench(
        tmp_path,
        [
            tool("lookup", WHERE, BY_ID),
            tool("query", PRICE, BY_ID),
            tool("insure", "Insure a parcle.", INSURE),
        ],
        [
            tool("lookup", PRICE, BY_ID),
            tool("query", WHERE, BY_ID),
            tool("insure", "Insure a parcel.", INSURE),
        ],
        {"prompt": "Where is my parcel PX-1042?", "tool": "lookup"},
        {"prompt": "How much did the delivery of PX-1042 cost?", "tool": "query"},
        {"prompt": "Insure PX-1042 for 50 dollars.", "tool": "insure", "arguments": {"dollars": 50}},
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = {**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen([TORCH_PYTHON, "-c", WORKER], env=env, **pipes) as worker:

        def respond(exchange):
            system = SYSTEM.format(tools=json.dumps(exchange.message["tools"]))
            messages = [
                {"role": "system", "content": system},
                {"role": "user", "content": asked_in(exchange).prompt},
            ]
            print(json.dumps(messages), file=worker.stdin, flush=True)
            text, *tokens = json.loads(worker.stdout.readline())
            exchange.send(200, completion(exchange.path, calls_in(text), tokens=tokens))

        with http_mock(respond) as (url, _):
            flags = [
                "--trials",
                5,
                "--concurrency",
                1,
                "--call-timeout",
                1800,
                "--write",
                "json=report.json",
                "-v",
            ]
            result = bench.run("--model", "compatible:SmolLM2-1.7B-Instruct", "--base-url", url, *flags)
    print(result.stdout)
    assert result.returncode == 1, result.stderr
    *swapped, mended = (
        case["status"] for case in json.loads((tmp_path / "report.json").read_text())["cases"]
    )
    assert "regressed" in swapped
    assert mended == "kept"
