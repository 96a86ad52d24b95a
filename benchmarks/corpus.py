"""Reads a corpus of real releases. docs/reference/benchmarks.md describes its layout."""

import argparse
import json
import sys
from itertools import pairwise
from pathlib import Path

import mcpver

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from helpers.build import is_true_witness


def is_true(finding, old_tool, new_tool):
    return is_true_witness(finding, *(tool[f"{finding.witness.side}Schema"] for tool in (old_tool, new_tool)))


def corpus_argument(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="the folder of the corpus")
    parser.add_argument("-v", "--verbose", action="store_true", help="list each case that fell short")
    return parser.parse_args()


def servers(corpus):
    return sorted(index.parent for index in corpus.glob("*/index.json"))


def versions(server):
    return read(server / "index.json")["versions"]


def release(server, version):
    return mcpver.capture(server / f"{version}.json")


def consecutive_pairs(corpus):
    for server in servers(corpus):
        for old, new in pairwise(versions(server)):
            yield server, old, new


def read(path):
    return json.loads(path.read_bytes())


def share(part, whole):
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else "none"
