"""What the batch tests run in other processes, and a Dask cluster on the loopback interface."""

import os
import signal
from contextlib import contextmanager

from softrhi.scene import load


def deadly_load(path):
    """Dies on a model called killer, and notes every other load beside the model."""
    if path.stem == "killer":
        os.kill(os.getpid(), signal.SIGKILL)
    with path.with_suffix(".loads").open("a") as log:
        print(os.getpid(), file=log)
    return load(path)


@contextmanager
def dask_cluster():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        yield cluster
