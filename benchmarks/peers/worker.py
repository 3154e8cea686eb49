"""The program that a renderer's process runs: it answers `process.Renderer`'s calls.

A driver is a module with a `version` string and `prepare(work) -> Job`.
"""

import gc
import importlib
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from benchmarks.peers import Failed, Missing, Unavailable
from softrhi.bench.timing import median_seconds


class Worker:
    def __init__(self, driver):
        self._driver_name = f"benchmarks.peers.{driver}"

    def open(self):
        try:
            self._driver = importlib.import_module(self._driver_name)
        except ModuleNotFoundError as error:
            raise Missing(f"{error}; pip install '.[peers]'") from None
        gc.freeze()
        return self._driver.version

    def prepare(self, work):
        self._job = None
        gc.collect()  # frees the last job's targets before the next is uploaded
        self._job = self._driver.prepare(work)
        self._job.run()

    def time(self, at_least):
        return median_seconds(self._job.run, at_least)

    def pictures(self):
        return self._job.pictures()

    def samples(self):
        return self._job.samples()


def serve(worker, connection):
    while True:
        method, *arguments = connection.recv()
        try:
            reply = getattr(worker, method)(*arguments)
        except Unavailable as reason:
            reply = reason
        except Exception:
            reply = Failed(traceback.format_exc())
        connection.send(reply)


if __name__ == "__main__":
    with suppress(EOFError, KeyboardInterrupt):
        serve(Worker(sys.argv[1]), Connection(int(sys.argv[2])))
