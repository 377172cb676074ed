"""Two ranks swap 48 bytes three times, and sum in place."""

import sys
from array import array

from mpi4py import MPI

comm = MPI.COMM_WORLD
peer = 1 - comm.Get_rank()
sent, received = array("d", [peer] * 6), array("d", [0] * 16)
for _ in range(3):
    comm.Sendrecv(sent, peer, recvbuf=received, source=peer)
comm.Allreduce(MPI.IN_PLACE, received)

# mpi4py falls back, or raises this, where its weak reference to a routine is null.
try:
    MPI.Session.Init().Finalize()
    sessions = True
except NotImplementedError:
    sessions = False
sys.stdout.write(f"sum {sum(received)}, sessions {sessions}, version {MPI.Get_version()}\n")
