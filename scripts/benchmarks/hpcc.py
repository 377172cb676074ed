"""The wall time of HPC Challenge, whose calls are nearly all polls, on two ranks."""

import json
import subprocess
import time
from functools import partial
from pathlib import Path

from workbench import Workbench, medians, workbench

EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
# The example, with a larger problem and a grid of one by two.
CHANGES = {"1000         Ns": "2500         Ns", "2            Ps": "1            Ps"}


def seconds(bench: Workbench, tool: list[str]) -> float:
    start = time.perf_counter()
    bench.run(["mpirun.openmpi", "-n", "2", "--bind-to", "core", *tool, "hpcc"])
    return time.perf_counter() - start


def main(bench: Workbench) -> None:
    text = EXAMPLE.read_text()
    for old, new in CHANGES.items():
        text = text.replace(old, new)
    (bench.folder / "hpccinf.txt").write_text(text)

    tools = {"bare": [], "mpilens": bench.recorded()}
    times = medians(7, {name: partial(seconds, bench, tool) for name, tool in tools.items()})
    report = ["mpilens", "report", "--format", "json", str(bench.output)]
    sites = json.loads(subprocess.run(report, capture_output=True, check=True).stdout)["sites"]
    calls = sum(site["calls"] for site in sites)
    slower = times["mpilens"] / times["bare"] - 1
    print(f"{calls:,} calls: {times['bare']:.2f} s bare, {times['mpilens']:.2f} s ({slower:+.1%})")


if __name__ == "__main__":
    with workbench() as bench:
        main(bench)
