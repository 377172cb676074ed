"""The same regions and calls as regions.c."""

import sys
from array import array

import mpilens
from mpi4py import MPI

world = MPI.COMM_WORLD
value = array("d", [1])


@mpilens.region("step")
def step() -> None:
    world.Allreduce(MPI.IN_PLACE, value)
    # mpi4py refuses levels above 2.
    mpilens.region_begin("pcontrol-5")
    world.Bcast(value)
    mpilens.region_end("pcontrol-5")


with mpilens.region("solve"):
    world.Barrier()
    for _ in range(4):
        step()
sys.stdout.write(f"{value[0]:.0f}\n")
