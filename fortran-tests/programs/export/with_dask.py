"""Prints what the package's tables give, on a cluster of two worker processes, as JSON."""

import json
import sys

from dask.distributed import Client, LocalCluster
from mpilens.tables import Tables

if __name__ == "__main__":
    limit = sys.argv[2] if len(sys.argv) > 2 else "1GiB"
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": limit}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster,
        Client(cluster),
    ):
        tables = Tables(sys.argv[1])
        frames = {
            "sites": tables.totals_by_site(),
            "peers": tables.rank_matrix(),
            "waits": tables.waits(),
        }
        rows = {name: it.compute().to_json(orient="records") for name, it in frames.items()}
        print(json.dumps({name: json.loads(text) for name, text in rows.items()}))
