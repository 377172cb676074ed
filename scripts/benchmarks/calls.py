"""Nanoseconds a call: bare, under the floor, under mpilens and under EZTrace."""

from functools import partial

from workbench import Workbench, interleaved, on_one_core, workbench

ROUNDS = 9
CALLS = 600_000
# The programs time seven rounds of CALLS each.
CALLS_MADE = 7 * CALLS


def measure(
    bench: Workbench, mpi: str, program: list[str], ranks: int = 1, with_eztrace: bool = False
) -> dict[str, float]:
    floor = bench.build(mpi, "reference/floor.c", "-shared", "-fPIC")
    tools = {"bare": [], "floor": ["env", f"LD_PRELOAD={floor}"]}
    if with_eztrace:
        tools["EZTrace"] = ["eztrace", "-o", str(bench.output), "-t", mpi]
    tools["mpilens"] = bench.recorded()
    launcher = [f"mpirun.{mpi}", "-n", str(ranks), "--bind-to", "core"]
    start = on_one_core() if ranks == 1 else launcher
    commands = {name: [*start, *tool, *program, str(CALLS)] for name, tool in tools.items()}
    times = interleaved(
        ROUNDS,
        {name: partial(bench.figure, "ns_per_call", command) for name, command in commands.items()},
    )
    return times | {"bytes": bench.output_bytes() / CALLS_MADE}


def show(name: str, times: dict[str, float], verdict: str) -> None:
    tools = ["bare", "floor", "mpilens", "EZTrace"]
    cells = "".join(f"{times[tool]:9.1f}" if tool in times else " " * 9 for tool in tools)
    print(f"{name:24}{cells}{times['bytes']:7.1f}  {verdict}", flush=True)


def times_floor(times: dict[str, float]) -> str:
    return f"{times['mpilens'] / times['floor']:.2f} times the floor"


def added(times: dict[str, float], null: dict[str, float]) -> str:
    ours, floors = times["mpilens"] - times["bare"], null["floor"] - null["bare"]
    return f"adds {ours:.1f} ns, {ours / floors:.2f} times what the floor adds to a null call"


def main(bench: Workbench) -> None:
    print(f"{'ns a call':24}{'bare':>9}{'floor':>9}{'mpilens':>9}{'EZTrace':>9}{'bytes':>7}")
    percall = bench.build("openmpi", "reference/percall.c")
    patterns = bench.build("openmpi", "bench/patterns.c")
    strided = bench.build("mpich", "bench/strided.f90")

    null = measure(bench, "openmpi", [percall, "null"], with_eztrace=True)
    show("percall null", null, times_floor(null))
    for mode in ["deep", "neighbours", "changing"]:
        times = measure(bench, "openmpi", [patterns, mode])
        show(f"patterns {mode}", times, times_floor(times))
    for name, mpi, program in [
        ("percall self", "openmpi", [percall, "self"]),
        ("patterns poll", "openmpi", [patterns, "poll"]),
        ("strided same (MPICH)", "mpich", [strided, "same"]),
        ("strided moving (MPICH)", "mpich", [strided, "moving"]),
    ]:
        times = measure(bench, mpi, program, with_eztrace=program[0] == percall)
        show(name, times, added(times, null))
    times = measure(bench, "openmpi", [percall, "pingpong"], ranks=2, with_eztrace=True)
    show("percall pingpong", times, added(times, null))


if __name__ == "__main__":
    with workbench() as bench:
        main(bench)
