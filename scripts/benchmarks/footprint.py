"""The memory and the start-up time that mpilens adds to a rank."""

import time
from functools import partial

from workbench import Workbench, medians, on_one_core, workbench


def milliseconds(bench: Workbench, command: list[str]) -> float:
    start = time.perf_counter()
    bench.run(command)
    return (time.perf_counter() - start) * 1e3


def main(bench: Workbench) -> None:
    program = bench.build("mpich", "bench/footprint.c", "-pthread")
    tools = {"bare": [*on_one_core(), "env"], "mpilens": [*on_one_core(), *bench.recorded()]}

    for threads, calls in [(1, 10**7), (1, 10**8), (8, 10**6), (8, 10**7)]:
        command = [program, str(threads), str(calls)]
        peak = partial(bench.figure, "peak_kibibytes")
        peaks = medians(3, {name: partial(peak, tool + command) for name, tool in tools.items()})
        mebibytes = (peaks["mpilens"] - peaks["bare"]) / 1024
        print(f"{threads} sending, {calls:>11,} calls each: {mebibytes:.1f} MiB added", flush=True)

    runs = {name: [*tool, program, "1", "1"] for name, tool in tools.items()}
    times = medians(101, {name: partial(milliseconds, bench, run) for name, run in runs.items()})
    extra = times["mpilens"] - times["bare"]
    print(f"From exec to exit with one call: {times['bare']:.1f} ms bare, {extra:.1f} ms added")


if __name__ == "__main__":
    with workbench() as bench:
        main(bench)
