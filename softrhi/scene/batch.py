"""Many pictures, on any executor. docs/batches.md is the manual.

Workers only compute: this process writes every file. So a task can be run again at no risk, and a
cluster needs no shared folder for its results. A bounded number of tasks is out at a time.

When a worker dies, an executor fails other tasks along with the one at fault. Each is run again
alone, and only one that keeps failing alone is reported.
"""

import os
import secrets
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

import softrhi as rhi
from softrhi.scene import checks, formats
from softrhi.scene.frame import file_format, write_atomically
from softrhi.scene.graph import Scene
from softrhi.scene.lights import Environment
from softrhi.scene.settings import Settings
from softrhi.scene.tasks import Failure, Missing, Parcel, Task, describe
from softrhi.scene.workers import Workers, hire

_TRIES_ALONE = 2
_CARRIERS = 4  # Tasks in flight that bring a whole scene with them.


@dataclass(frozen=True, eq=False)
class Job:
    """One file to make, from a scene or from the path of a model."""

    model: Scene | str | os.PathLike[str]
    output: str | os.PathLike[str]
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        if not isinstance(self.model, Scene | str | os.PathLike):
            found = type(self.model).__name__
            raise rhi.ArgumentTypeError(f"a job's model must be a Scene or a path, not {found}")
        checks.instance("settings", self.settings, Settings)
        file_format(self.output)


@dataclass
class BatchReport:
    """How many files were made and skipped, and why each of the others was not made."""

    written: int = 0
    skipped: int = 0
    failed: dict[Path, str] = field(default_factory=dict)


def find_models(folder: str | os.PathLike[str]) -> list[Path]:
    """The model files in a folder and below it, in order. Hidden ones are left out."""
    if not Path(folder).is_dir():
        raise rhi.FileError(f"{folder}: it is not a folder")
    return sorted(
        path
        for path in Path(folder).rglob("*")
        if path.suffix.lower() in formats.READERS
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def render_batch(
    jobs: Iterable[Job],
    executor: Executor | None = None,
    *,
    processes: int | None = None,
    resume: bool = False,
    progress: bool = True,
    load: Callable[[Path], Scene] = formats.load,
    in_flight: int = 64,
) -> BatchReport:
    """Make each job's file: here, on `executor`, or in a pool of `processes` that survives deaths.

    A job that fails is reported, and the rest go on. `resume` skips the files that exist. `load`
    reads a model in a worker, and `in_flight` is the most tasks that `executor` has at a time.
    """
    listed = [checks.instance("a job", job, Job) for job in jobs]
    _refuse_collisions(listed)
    wanted = [job for job in listed if not (resume and os.path.isfile(job.output))]
    report, told = BatchReport(skipped=len(listed) - len(wanted)), set()
    hidden = None if progress else True  # None shows the bar only on a terminal or in a notebook.
    with (
        hire(executor, processes, in_flight) as workers,
        tqdm(total=len(listed), initial=report.skipped, unit="file", disable=hidden) as bar,
    ):
        for job, result in _Dispatch(wanted, workers, load).results():
            if (cause := _store(Path(job.output), result)) is None:
                report.written += 1
            else:
                report.failed[Path(job.output)] = cause
                if progress and cause not in told:
                    told.add(cause)
                    bar.write(f"Error: {cause}", file=sys.stderr)
            bar.update()
    return report


def _refuse_collisions(jobs: list[Job]) -> None:
    outputs = Counter(os.path.normcase(os.path.realpath(job.output)) for job in jobs)
    for output, count in outputs.most_common(1):
        if count > 1:
            raise rhi.ValidationError(f"{output}: {count} jobs would write this one file")


def _store(output: Path, result: bytes | Failure) -> str | None:
    """Write a result, or say why there is no file."""
    if isinstance(result, Failure):
        return result.cause
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(output, lambda file: file.write(result))
    except rhi.FileError as error:
        return str(error)
    except OSError as error:
        return f"{output.parent}: cannot make the folder: {error.strerror}"
    return None


def _model(job: Job) -> Scene | Path:
    return job.model if isinstance(job.model, Scene) else Path(job.model).absolute()


class _Dispatch:
    """Hands jobs to workers until each has a result."""

    def __init__(self, jobs: list[Job], workers: Workers, load: Callable[[Path], Scene]) -> None:
        self.workers, self.load = workers, load
        # A worker keeps one scene, so the jobs of a model go out together.
        by_model: dict[Scene | Path, list[Job]] = {}
        for job in jobs:
            by_model.setdefault(_model(job), []).append(job)
        self.fresh = deque(job for group in by_model.values() for job in group)
        self.missed: deque[Job] = deque()
        self.suspects: deque[Job] = deque()
        self.deaths: Counter[Job] = Counter()
        self.flying: dict[Future[Any], tuple[Job, bool]] = {}  # and whether it carries its scene
        self.good: set[Scene | Path] = set()
        self.bad: dict[Scene | Path, Failure] = {}
        # Workers may outlive a batch, and a scene or a file may have changed by the next.
        self.token = secrets.token_hex(8)

    def results(self) -> Iterator[tuple[Job, bytes | Failure]]:
        try:
            while self.fresh or self.missed or self.suspects or self.flying:
                while queue := self._ready():
                    job = queue.popleft()
                    if failure := self.bad.get(_model(job)) or self._submit(job, queue):
                        yield job, failure
                for future in wait(self.flying, return_when=FIRST_COMPLETED).done:
                    job, _ = self.flying.pop(future)
                    if (result := self._collect(job, future)) is not None:
                        yield job, result
        finally:
            for future in self.flying:
                future.cancel()

    def _ready(self) -> deque[Job] | None:
        """The queue whose first job may go out now."""
        if self.suspects or any(job in self.deaths for job, _ in self.flying.values()):
            return None if self.flying else self.suspects
        if self.missed and sum(carries for _, carries in self.flying.values()) < _CARRIERS:
            return self.missed
        return self.fresh if len(self.flying) + len(self.missed) < self.workers.in_flight else None

    def _submit(self, job: Job, queue: deque[Job]) -> Failure | None:
        model, settings, carries = _model(job), job.settings, queue is not self.fresh

        def parcel(value: object) -> Parcel:
            if isinstance(value, Path):
                return Parcel(f"{self.token} {value}", read=partial(self.load, value))
            return Parcel(f"{self.token} {id(value)}", value if carries else None)

        sky = None
        if isinstance(held := settings.environment, Environment) and not isinstance(held.sky, str):
            sky, settings = parcel(held), replace(settings, environment=None)
        spool = self.workers.spool and self.workers.spool / secrets.token_hex(8)
        task = Task(
            parcel(model), sky, settings, Path(job.output).name, self.workers.threads, spool
        )
        try:
            self.flying[self.workers.executor.submit(task.run)] = job, carries
        except Exception as error:
            return Failure(f"the executor refused the work: {describe(error)}")
        return None

    def _collect(self, job: Job, future: Future[Any]) -> bytes | Failure | None:
        """A job's result, or None if it has been queued again."""
        model = _model(job)
        try:
            result: bytes | Path | Failure | Missing = future.result()
        except Exception as error:
            self.deaths[job] += 1
            if self.deaths[job] <= _TRIES_ALONE:
                self.suspects.append(job)
                return None
            cause = f"its worker failed every time: {describe(error)}"
            result = Failure(cause, whole_model=model not in self.good)
        match result:
            case Missing():
                self.missed.append(job)
                return None
            case Failure(cause, whole_model):
                name = model if isinstance(model, Path) else job.output
                named = cause.startswith(f"{name}: ")
                failure = result if named else Failure(f"{name}: {cause}")
                if whole_model:
                    self.bad[model] = failure
                return failure
            case Path() as spooled:
                result = spooled.read_bytes()
                spooled.unlink()
        self.good.add(model)
        return result
