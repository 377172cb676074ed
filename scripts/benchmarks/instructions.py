"""Instructions that mpilens adds to a call, on all threads, by callgrind. Load does not matter."""

import re
from pathlib import Path

from workbench import Workbench, workbench

# The difference between two lengths leaves out the start and the end.
SHORT, LONG = 10_000, 40_000
ROUNDS = 7
TARGETS = {"same": 220, "sizes": 320, "reduce": 320, "steps": 500, "panels": 500}
FORTRAN_ALLOWANCE, STRIDED_ALLOWANCE = 100, 250
PROGRAMS = {
    "C": ("openmpi", "bench/irregular.c"),
    "set A": ("openmpi", "bench/irregular.f90"),
    "set B": ("mpich", "bench/irregular.f90"),
}


def counted(bench: Workbench, tool: list[str], program: list[str]) -> int:
    profile = bench.folder / "callgrind.out"
    callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}"]
    bench.run(tool + callgrind + program)
    return total(profile)


def total(profile: Path) -> int:
    found = re.search(r"^summary: (\d+)", profile.read_text(), re.MULTILINE)
    if not found:
        raise SystemExit(f"{profile} has no summary")
    return int(found[1])


def added(bench: Workbench, program: str, pattern: str) -> float:
    def a_call(tool: list[str]) -> float:
        short, long = (counted(bench, tool, [program, pattern, str(n)]) for n in (SHORT, LONG))
        return (long - short) / (ROUNDS * (LONG - SHORT))

    return a_call(bench.recorded()) - a_call([])


def main(bench: Workbench) -> None:
    print(f"{'instructions added':20}{'measured':>9}{'target':>8}")
    for language, (mpi, source) in PROGRAMS.items():
        program = bench.build(mpi, source)
        allowance = 0 if language == "C" else FORTRAN_ALLOWANCE
        targets = {pattern: target + allowance for pattern, target in TARGETS.items()}
        if language == "set B":
            targets["strided"] = TARGETS["sizes"] + STRIDED_ALLOWANCE
        for pattern, target in targets.items():
            name = f"{language}, {pattern}"
            print(f"{name:20}{added(bench, program, pattern):9.0f}{target:8}", flush=True)


if __name__ == "__main__":
    with workbench() as bench:
        main(bench)
