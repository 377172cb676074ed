"""Imports mpi4py when other code has already started Open MPI 4, which has no large counts."""

import ctypes
from array import array
from importlib import import_module

ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
ctypes.CDLL(None).MPI_Init(None, None)

MPI = import_module("mpi4py.MPI")
MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, array("d", [1]))
MPI.Finalize()
