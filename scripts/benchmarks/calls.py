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
    mpi: str = "openmpi"
    ranks: int = 1


PATTERNS = ["same", "sizes", "reduce", "steps", "panels"]
BENCHMARKS = [
    *(Benchmark(f"C, {mode}", "bench/irregular.c", mode, 130_000) for mode in PATTERNS),
    *(Benchmark(f"set A, {mode}", "bench/irregular.f90", mode, 130_000) for mode in PATTERNS),
    *(
        Benchmark(f"set B, {mode}", "bench/irregular.f90", mode, 65_000, mpi="mpich")
        for mode in [*PATTERNS, "strided"]
    ),
    Benchmark("12 frames, two callers", "bench/patterns.c", "deep", 300_000),
    Benchmark("an empty poll", "bench/patterns.c", "poll", 300_000),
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
    # EZTrace sees no calls of mpi_f08, and the floor times only C's sends and receives.
    is_c = benchmark.source.endswith(".c")
    if not is_c or benchmark.mode not in ["same", "sizes", "deep", "pingpong"]:
        del tools["floor"]
    times = interleaved(RUNS, {name: under(tool) for name, tool in tools.items()})
    size = bench.output_bytes() / (ROUNDS * benchmark.calls * ranks)
    if is_c and not benchmark.source.endswith("patterns.c"):
        eztrace = ["eztrace", "-o", str(bench.output), "-t", mpi]
        times |= interleaved(EZTRACE_RUNS, {"EZTrace": under(eztrace)})
    return times, size


def main(bench: Workbench) -> None:
    heads = "".join(f"{head:>9}" for head in [*TOOLS, "added", "median", "bytes"])
    print(f"{'ns a call, best run':24}{heads}")
    for benchmark in BENCHMARKS:
        times, size = measure(bench, benchmark)
        best = {tool: min(results) for tool, results in times.items()}
        added = [best["mpilens"] - best["bare"], median(times["mpilens"]) - median(times["bare"])]
        figures = [*(best.get(tool) for tool in TOOLS), *added, size]
        cells = "".join(" " * 9 if figure is None else f"{figure:9.1f}" for figure in figures)
        print(f"{benchmark.name:24}{cells}", flush=True)


if __name__ == "__main__":
    with workbench() as bench:
        main(bench)
