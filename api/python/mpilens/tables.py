"""Analyses the Parquet export of a run with Dask, on one machine or on a cluster.

It needs the extra of that name: pip install 'mpilens[dask]'. Every method returns a Dask data
frame, which does no work until it is computed.
"""

from __future__ import annotations

import os
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd

__all__ = ["Tables"]

# Neither Dask nor pandas ships types for these.
Frame = Any

_PLACE = ["site", "function", "file", "line", "procedure", "binary", "offset"]
_TOTALS = ["calls", "seconds", "bytes_sent", "bytes_received"]
_CHANNEL = ["communicator", "sender", "receiver", "tag", "message"]
_INSTANCE = ["communicator", "ordinal"]
_CALL = ["rank", "thread", "call", "site", "function", "start_ns", "end_ns", "seconds"]
_POLLS = ("MPI_Test", "MPI_Iprobe", "MPI_Improbe", "MPI_Request_get_status", "MPI_Parrived")


class Tables:
    """The tables that `mpilens export --format parquet -o FOLDER` has written."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = os.fspath(folder)
        self.calls: Frame = self._read("calls")
        self.transfers: Frame = self._read("transfers")
        self.sites: Frame = self._read("sites")

    def totals_by_site(self) -> Frame:
        """The exact calls, seconds and bytes of each site, summed over ranks."""
        return self.sites.groupby(_PLACE, dropna=False)[_TOTALS].sum().reset_index()

    def rank_matrix(self) -> Frame:
        """The point-to-point messages and bytes from each sender to each receiver."""
        sends = self.transfers[["kind", "stage", "rank", "peer", "bytes_sent"]]
        sends = sends[(sends.kind == "send") & (sends.stage != "completed") & sends.peer.notnull()]
        # A cancelled send takes its posting back, and has its bytes as a negative number.
        sends = sends.assign(messages=1 - 2 * (sends.stage == "cancelled").astype("int64"))
        sends = sends.rename(columns={"rank": "sender", "peer": "receiver", "bytes_sent": "bytes"})
        return sends.groupby(["sender", "receiver"])[["messages", "bytes"]].sum().reset_index()

    def waits(self) -> Frame:
        """The seconds that each rank waited at each site for a late sender and a late arrival."""
        arrivals = dd.concat([self._late_senders(), self._late_members()])
        calls = self.calls[_CALL].assign(sender_ns=0, member_ns=0, moves=False)
        moving = self._halves()[["rank", "call"]].assign(sender_ns=0, member_ns=0)
        rows = dd.concat([calls, dd.concat([arrivals, moving]).assign(moves=True)])
        meta = {"rank": "int64", "site": "string", "function": "string"}
        meta |= {"late_sender": "float64", "late_arrival": "float64"}
        return rows.shuffle("rank").map_partitions(_split, meta=meta)

    def _read(self, table: str) -> Frame:
        if not os.path.isdir(os.path.join(self._folder, table)):
            remedy = "name the folder that `mpilens export --format parquet` wrote"
            raise FileNotFoundError(f"{self._folder} has no table {table}: {remedy}")
        # Nullable integers keep every digit of a time in nanoseconds.
        path = os.path.join(self._folder, table)
        return dd.read_parquet(path, dtype_backend="numpy_nullable", split_row_groups=False)

    def _halves(self) -> Frame:
        """Each transfer with its call's times. A rank's two files are joined where they lie."""
        folder = self._folder
        names = sorted(os.listdir(os.path.join(folder, "transfers")))
        names = [name for name in names if name.endswith(".parquet")]
        return dd.from_map(_halves_of, names, args=[folder], meta=_halves_of(names[0], folder)[:0])

    def _late_senders(self) -> Frame:
        halves = self._halves()
        halves = halves[halves.message.notnull()]
        sends = halves[(halves.kind == "send") & halves.stage.isin(["whole", "posted"])]
        sends = sends.rename(
            columns={"rank": "sender", "peer": "receiver", "start_ns": "sender_ns"}
        )
        receives = halves[(halves.kind != "send") & halves.stage.isin(["whole", "completed"])]
        receives = receives.rename(columns={"rank": "receiver", "peer": "sender"})
        pairs = receives[[*_CHANNEL, "call", "end_ns"]].merge(
            sends[[*_CHANNEL, "sender_ns"]], on=_CHANNEL, broadcast=False
        )
        pairs = pairs[pairs.sender_ns <= pairs.end_ns].rename(columns={"receiver": "rank"})
        return pairs[["rank", "call", "sender_ns"]].assign(member_ns=0)

    def _late_members(self) -> Frame:
        halves = self._halves()
        parts = halves[halves.ordinal.notnull()].shuffle(_INSTANCE)
        meta = dict.fromkeys(["rank", "call", "sender_ns", "member_ns"], "Int64")
        return parts.map_partitions(_last_members, meta=meta)


def _halves_of(name: str, folder: str) -> Frame:
    def read(table: str, columns: list[str]) -> Frame:
        path = os.path.join(folder, table, name)
        return pd.read_parquet(path, columns=columns, dtype_backend="numpy_nullable")

    calls = read("calls", ["rank", "call", "function", "start_ns", "end_ns"])
    keys = ["communicator", "peer", "tag", "message", "ordinal"]
    transfers = read("transfers", ["call", "kind", "stage", *keys, "bytes_sent", "bytes_received"])
    # MPI_Finalize is a collective of the whole job.
    ends = calls.loc[calls.function == "MPI_Finalize", ["call"]]
    ends = ends.assign(kind="collective", stage="whole", communicator="", ordinal=0)
    both = pd.concat([transfers, ends.reindex(columns=transfers.columns).astype(transfers.dtypes)])
    return both.merge(calls.drop(columns="function"), on="call")


def _last_members(parts: Frame) -> Frame:
    """For each call that ends a collective, when the last member that it needs had entered."""
    entries = parts[parts.stage.isin(["whole", "posted"])]
    is_rooted = entries.peer.notnull()
    gives = (entries.bytes_sent > 0).fillna(False) & is_rooted
    needs = (entries.bytes_received > 0).fillna(False) & is_rooted
    is_root = (entries.peer == entries["rank"]).fillna(False)
    # A scatter's root receives a block too, but waits only for the ranks that it sends to.
    givers = gives.groupby([entries[key] for key in _INSTANCE]).transform("sum")
    waits_for = np.select(
        [(needs & ~(gives & is_root & (givers == 1))).to_numpy(bool), gives.to_numpy(bool)],
        [1, 2],
        0,
    )
    roles = [entries.assign(role=0), entries[gives].assign(role=1), entries[needs].assign(role=2)]
    members = pd.concat(roles)[[*_INSTANCE, "role", "start_ns"]]
    ends = parts.loc[
        parts.stage.isin(["whole", "completed"]), [*_INSTANCE, "rank", "call", "end_ns"]
    ]
    ends = ends.merge(entries.assign(role=waits_for)[[*_INSTANCE, "rank", "role"]])
    plain = {"ordinal": "int64", "role": "int64"}
    found = pd.merge_asof(
        ends.astype({**plain, "end_ns": "int64"}).sort_values("end_ns"),
        members.astype({**plain, "start_ns": "int64"})
        .assign(member_ns=lambda it: it.start_ns.astype("Int64"))
        .sort_values("start_ns"),
        left_on="end_ns",
        right_on="start_ns",
        by=[*_INSTANCE, "role"],
    )
    return found.assign(sender_ns=0)[["rank", "call", "sender_ns", "member_ns"]].astype("Int64")


def _split(rows: Frame) -> Frame:
    """`rows` has the calls of some ranks, and a further row for each transfer and each arrival."""
    joined = rows[rows.moves.astype(bool)].astype({"sender_ns": "Int64", "member_ns": "Int64"})
    last = joined.groupby(["rank", "call"])[["sender_ns", "member_ns"]].max().reset_index()
    calls = rows.loc[~rows.moves.astype(bool), _CALL].merge(last, how="left")
    calls = calls.sort_values(["rank", "thread", "start_ns"])
    # Polls that found nothing were waiting for what the next call with a transfer found.
    is_idle_poll = calls.function.str.startswith(_POLLS) & calls.sender_ns.isnull()
    later = calls.groupby(["rank", "thread"])[["sender_ns", "member_ns"]].bfill()
    sender, member = (
        calls[key].mask(is_idle_poll, later[key]).fillna(0) for key in ["sender_ns", "member_ns"]
    )
    length = (calls.end_ns - calls.start_ns).clip(lower=1)
    until_sender = (sender - calls.start_ns).clip(lower=0, upper=length)
    until_member = (member - calls.start_ns).clip(lower=until_sender, upper=length)
    calls = calls.assign(
        late_sender=calls.seconds * (until_sender / length),
        late_arrival=calls.seconds * ((until_member - until_sender) / length),
    )
    sums = calls.groupby(["rank", "site", "function"])[["late_sender", "late_arrival"]].sum()
    types = {"rank": "int64", "late_sender": "float64", "late_arrival": "float64"}
    return sums.reset_index().astype(types)
