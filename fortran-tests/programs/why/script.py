"""Two reductions that share every native frame, from a function and from a generator."""

import sys
from array import array
from collections.abc import Iterator

from mpi4py import MPI


def réduire(count: int) -> None:
    data = array("d", [1.0] * count)
    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, data)  # in the function


def steps() -> Iterator[None]:
    for _ in range(200):
        MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, array("d", [1.0]))  # in the generator
        yield


for _ in steps():
    réduire(100)  # the caller

if sys.argv[1:] == ["leak"] and MPI.COMM_WORLD.rank == 0:
    MPI.COMM_WORLD.Send(array("d", [1.0]), 1)  # never received
