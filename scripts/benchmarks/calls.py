"""Nanoseconds a call: bare, under the floor, under mpilens and under EZTrace."""

from dataclasses import dataclass
from functools import partial
from statistics import median

from workbench import Workbench, interleaved, on_one_core, workbench

RUNS = 11
# EZTrace takes seconds to start and to save, and its figure is far from the others.
EZTRACE_RUNS = 3
# Each program times this many rounds, and prints the best.
ROUNDS = 7
TOOLS = ["bare", "floor", "mpilens", "EZTrace"]


@dataclass
class Benchmark:
    name: str
    source: str
    mode: str
    calls: int
    # Whether the library does next to nothing, so that the floor's time is the yardstick.
    is_empty: bool = False
    mpi: str = "openmpi"
    ranks: int = 1


BENCHMARKS = [
    Benchmark("percall null", "reference/percall.c", "null", 600_000, is_empty=True),
    Benchmark("12 frames, two callers", "bench/patterns.c", "deep", 300_000, is_empty=True),
    Benchmark("six tags in turn", "bench/patterns.c", "neighbours", 300_000, is_empty=True),
    Benchmark("a new tag each call", "bench/patterns.c", "changing", 100_000, is_empty=True),
    Benchmark("percall self", "reference/percall.c", "self", 300_000),
    Benchmark("a halo of six sides", "bench/patterns.c", "halo", 130_000),
    Benchmark("an empty poll", "bench/patterns.c", "poll", 300_000),
    Benchmark("set B, the same row", "bench/strided.f90", "same", 60_000, mpi="mpich"),
    Benchmark("set B, row after row", "bench/strided.f90", "moving", 60_000, mpi="mpich"),
    Benchmark("percall pingpong", "reference/percall.c", "pingpong", 60_000, ranks=2),
]


def measure(bench: Workbench, benchmark: Benchmark) -> tuple[dict[str, list[float]], float]:
    """Each tool's times, and the bytes a call that mpilens saved."""
    mpi, ranks = benchmark.mpi, benchmark.ranks
    program = [bench.build(mpi, benchmark.source), benchmark.mode, str(benchmark.calls)]
    floor = bench.build(mpi, "reference/floor.c", "-shared", "-fPIC")
    launcher = [f"mpirun.{mpi}", "-n", str(ranks), "--bind-to", "core"]
    start = on_one_core() if ranks == 1 else launcher

    def under(tool: list[str]) -> partial[float]:
        return partial(bench.figure, "ns_per_call", start + tool + program)

    tools = {"bare": [], "floor": ["env", f"LD_PRELOAD={floor}"], "mpilens": bench.recorded()}
    times = interleaved(RUNS, {name: under(tool) for name, tool in tools.items()})
    size = bench.output_bytes() / (ROUNDS * benchmark.calls * ranks)
    if benchmark.source.endswith("percall.c"):
        eztrace = ["eztrace", "-o", str(bench.output), "-t", mpi]
        times |= interleaved(EZTRACE_RUNS, {"EZTrace": under(eztrace)})
    return times, size


def main(bench: Workbench) -> None:
    print(f"{'ns a call, best run':24}{''.join(f'{tool:>9}' for tool in TOOLS)}{'bytes':>7}")
    floor_adds = 0.0
    for benchmark in BENCHMARKS:
        times, size = measure(bench, benchmark)
        best = {tool: min(results) for tool, results in times.items()}
        middle = {tool: median(results) for tool, results in times.items()}
        floor_adds = floor_adds or best["floor"] - best["bare"]
        if benchmark.is_empty:
            ratios = [of["mpilens"] / of["floor"] for of in (best, middle)]
            yardstick = "the floor"
        else:
            ratios = [(of["mpilens"] - of["bare"]) / floor_adds for of in (best, middle)]
            yardstick = "what the floor adds to a null call"
        cells = "".join(f"{best[tool]:9.1f}" if tool in best else " " * 9 for tool in TOOLS)
        verdict = f"{ratios[0]:.2f} (median {ratios[1]:.2f}) times {yardstick}"
        print(f"{benchmark.name:24}{cells}{size:7.1f}  {verdict}", flush=True)


if __name__ == "__main__":
    with workbench() as bench:
        main(bench)
