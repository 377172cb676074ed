"""The time that the samples and the writer take from a thread that computes."""

from functools import partial

from workbench import Workbench, medians, on_one_core, workbench


def main(bench: Workbench) -> None:
    program = bench.build("mpich", "bench/interruptions.c")
    tools = {"bare": [], "mpilens": bench.recorded()}
    runs = {name: [*on_one_core(), *tool, program] for name, tool in tools.items()}
    measure = partial(bench.figure, "lost_percent")
    lost = medians(7, {name: partial(measure, run) for name, run in runs.items()})
    print(f"Lost to interruptions: {lost['bare']:.2f}% bare, {lost['mpilens']:.2f}% recorded")


if __name__ == "__main__":
    with workbench() as bench:
        main(bench)
