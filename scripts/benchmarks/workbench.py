"""Builds and runs the benchmarks' programs, bare and under each tool."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

PROGRAMS = Path(__file__).resolve().parents[2] / "fortran-tests/programs"


class Workbench:
    """A scratch folder in which programs are built and run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.output = folder / "output"
        self.library = self.run(["mpilens", "config", "--library"]).strip()

    def build(self, mpi: str, source: str, *flags: str) -> str:
        compiler = "mpif90" if source.endswith(".f90") else "mpicc"
        built = str(self.folder / f"{Path(source).stem}-{mpi}")
        self.run([f"{compiler}.{mpi}", "-g", "-O2", *flags, str(PROGRAMS / source), "-o", built])
        return built

    def run(self, command: Sequence[str]) -> str:
        """Runs a command with the output folder emptied, and returns what it printed."""
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def figure(self, name: str, command: Sequence[str]) -> float:
        """The number that a command prints after `name`."""
        printed = self.run(command)
        found = re.search(rf"{name} (\S+)", printed)
        if not found:
            raise SystemExit(f"{' '.join(command)} printed no {name}:\n{printed}")
        return float(found[1])

    def recorded(self) -> list[str]:
        """Put before a program, records it with a budget that keeps every single record."""
        variables = [f"MPILENS_OUTPUT={self.output}", "MPILENS_MAX_SIZE=16G"]
        return ["env", f"LD_PRELOAD={self.library}", *variables]

    def output_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.output.rglob("*") if path.is_file())


@contextmanager
def workbench() -> Iterator[Workbench]:
    with tempfile.TemporaryDirectory(prefix="mpilens-bench-") as folder:
        yield Workbench(Path(folder))


def on_one_core() -> list[str]:
    """Put before a command, keeps it and all its threads, the writer too, on one core."""
    return ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]


def interleaved(rounds: int, measures: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
    """Each measure's results. They take turns, so that a slow spell affects all alike."""
    results = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: [result[name] for result in results] for name in measures}


def medians(rounds: int, measures: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    return {name: median(results) for name, results in interleaved(rounds, measures).items()}
