"""Tells the user why a first run is slow."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import click


class _Notice(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.count, self._process = 0, os.getpid()

    def emit(self, record: logging.LogRecord) -> None:
        if not self.count and os.getpid() == self._process:  # Forked workers inherit handlers.
            click.echo("Compiling for this CPU. Later runs will use the cache.", err=True)
        self.count += 1


@contextmanager
def announce_compiling() -> Iterator[_Notice]:
    """Say so at the first miss of the code cache, and `count` the misses."""
    logger, notice = logging.getLogger("softrhi.compile"), _Notice()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(notice)
    try:
        yield notice
    finally:
        logger.removeHandler(notice)
        logger.setLevel(level)
