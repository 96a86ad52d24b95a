"""Reruns every benchmark, one after the other. Run it on an idle Linux machine."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

SELF_CONTAINED = (
    "speed",
    "gate",
    "version_policy",
    "merges",
    "audit",
    "replay",
    "proxy_speed",
    "payload_speed",
    "proxy_load",
    "conversion_speed",
    "scale",
    "guard",
    "shim",
)
ON_A_CORPUS = (
    "witnesses",
    "renames",
    "wording",
    "conversions",
    "containment",
    "lint_noise",
    "pins",
    "guarded_releases",
    "smoke",
)


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="real releases, for the measures of accuracy")
    parser.add_argument("--conformance", metavar="URL", help="the conformance suite's reference server")
    corpus, url = vars(parser.parse_args()).values()
    runs = {name: [] for name in SELF_CONTAINED} | dict.fromkeys(ON_A_CORPUS, corpus and [corpus])
    runs |= {
        "import_history": corpus and [corpus / "github", scratch / "github"],
        "conformance": url and [url],
    }
    failed = []
    for name, arguments in runs.items():
        print(f"\n## {name}", flush=True)
        if arguments is None:
            print("Skipped, because its input was not given; see --help.")
            continue
        script = Path(__file__).with_name(f"{name}.py")
        if subprocess.run([sys.executable, script, *arguments]).returncode:
            failed.append(name)
    return f"failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
