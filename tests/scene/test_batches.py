"""Batches. `SOFTRHI_BATCH_VIEWS=1000 pytest -s` makes the long run, and prints its memory."""

import multiprocessing
import os
import pickle
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import trimesh

import softrhi as rhi
from softrhi.scene import (
    Environment,
    Job,
    Material,
    Scene,
    Settings,
    Surface,
    batch,
    find_models,
    from_trimesh,
    render,
    render_batch,
    transform,
    turntable,
)
from softrhi.shader import fract, fragment, sin, vec4
from tests.scene.models import square
from tests.scene.workers import dask_cluster, deadly_load

VIEWS = int(os.environ.get("SOFTRHI_BATCH_VIEWS", 80))
SMALL = Settings((32, 24))
OBJ = "v 0 0 0\nv 2 0 0\nv 0 2 0\nv 0 0 2\nf 1 2 3\nf 1 4 2\n"
MIB = 1 << 20


def contours(count):
    @fragment
    def shade(v: Surface, *, spacing: float) -> vec4:
        wave = 0.0
        for step in range(count):
            wave += sin(v.world.x * float(step)) / 8.0
        return vec4(fract(v.world.y / spacing), wave, 0.0, 1.0)

    return Material(shader=shade, uniforms={"spacing": 0.3})


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    """A scene with a shader of its own, its views, and the files that a plain loop makes."""
    scene = Scene(from_trimesh(trimesh.creation.icosphere(3), smooth=True))
    scene.add(square(contours(3)), transform((0.5, 0, 0.7)))
    views = turntable(VIEWS, Settings((96, 96), outputs=("color", "depth")))
    path, files = tmp_path_factory.mktemp("loop") / "view.npz", []
    for view in views:
        render(scene, view.size, view.camera, outputs=view.outputs).save(path)
        files.append(path.read_bytes())
    assert len(set(files)) == VIEWS
    return scene, views, files


@pytest.fixture(scope="module")
def client():
    with dask_cluster() as cluster, cluster.get_client() as client:
        yield client


@pytest.mark.parametrize("kill", [False, True], ids=["calm", "killed"])
@pytest.mark.parametrize("where", ["pool", "dask"])
def test_workers_give_the_bytes_of_a_loop(where, kill, loop, tmp_path, monkeypatch, request):
    scene, views, expected = loop
    if where == "dask":
        client = request.getfixturevalue("client")
        client.wait_for_workers(2)
        options = {"executor": client.get_executor(pure=False), "in_flight": 8}
    else:
        options = {"processes": 2}
    others = {child.pid for child in multiprocessing.active_children() if where == "pool"}
    write, memory, killed = batch.write_atomically, [], []

    def watch(*arguments):
        workers = {child.pid for child in multiprocessing.active_children()} - others
        if kill and len(memory) == VIEWS // 4:
            os.kill(victim := min(workers), signal.SIGKILL)
            killed.append(victim)
        largest = max(map(resident, workers), default=0)
        memory.append((resident(os.getpid()), largest))
        write(*arguments)

    monkeypatch.setattr(batch, "write_atomically", watch)
    jobs = [Job(scene, tmp_path / f"{index:05}.npz", view) for index, view in enumerate(views)]
    report = render_batch(jobs, **options)
    assert (report.written, report.failed, len(killed)) == (VIEWS, {}, kill)
    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == expected
    early, late = (np.max(part, axis=0) / MIB for part in (memory[: VIEWS // 4], memory))
    print(f"\n{where} {kill=}: MiB of caller and worker {early.round(1)} -> {late.round(1)}")
    if VIEWS >= 1000:  # A short run ends before a worker's memory has settled.
        assert (late - early < 16).all()


def resident(pid):
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def model_jobs(folder, names, views=1):
    for name in names:
        (folder / f"{name}.obj").write_text("f 1 2 3\n" if name == "broken" else OBJ)
    return [
        Job(folder / f"{name}.obj", folder / "out" / f"{name}{index}.png", view)
        for index, view in enumerate(turntable(views, SMALL))
        for name in names
    ]


def test_bad_models_are_reported_once_and_the_rest_are_loaded_once(tmp_path, capsys):
    jobs = model_jobs(tmp_path, ["a", "killer", "broken", "z"], views=6)
    report = render_batch(jobs, processes=2, load=deadly_load)
    assert sorted(path.name[:-5] for path in report.failed) == ["broken"] * 6 + ["killer"] * 6
    assert report.written == len(list((tmp_path / "out").iterdir())) == 12
    lines = sorted(capsys.readouterr().err.splitlines())
    assert len(lines) == 2
    assert lines[0].startswith(f"Error: {tmp_path / 'broken.obj'}: ")
    assert lines[1].startswith(f"Error: {tmp_path / 'killer.obj'}: its worker failed every time")
    for name in "az":
        loaders = (tmp_path / f"{name}.loads").read_text().split()
        assert len(loaders) == len(set(loaders))


def test_a_users_broken_pool_ends_the_batch_with_a_report(tmp_path):
    jobs = model_jobs(tmp_path, ["killer", "z"])
    with ProcessPoolExecutor(1) as pool:
        report = render_batch(jobs, pool, load=deadly_load, progress=False)
    assert len(report.failed) == 2
    assert "BrokenProcessPool" in report.failed[tmp_path / "out/z0.png"]


def test_tasks_in_flight_are_bounded_and_panoramas_arrive(tmp_path):
    class Counting(ThreadPoolExecutor):
        def submit(self, function):
            futures.append(super().submit(function))
            peaks.append(sum(not future.done() for future in futures))
            return futures[-1]

    futures, peaks, scene = [], [], Scene(square())
    sky = Environment(np.random.default_rng(1).random((8, 16, 3)))
    jobs = [Job(scene, tmp_path / f"{n}.png", Settings((8, 8), environment=sky)) for n in range(20)]
    with Counting(2) as pool:
        assert render_batch(jobs, pool, in_flight=3).written == 20
    assert max(peaks) <= 3
    expected = render(scene, (8, 8), environment=sky)._repr_png_()
    assert {path.read_bytes() for path in tmp_path.iterdir()} == {expected}


def test_a_later_batch_sees_a_changed_scene(tmp_path):
    scene = Scene(square())
    with ThreadPoolExecutor(1) as pool:
        for color in ("red", "blue"):
            scene.nodes[0].recolor(color)
            render_batch([Job(scene, tmp_path / "a.png", SMALL)], pool)
            assert (tmp_path / "a.png").read_bytes() == render(scene, SMALL.size)._repr_png_()


def test_resume_makes_only_what_is_missing(tmp_path):
    jobs = model_jobs(tmp_path, ["a", "b"])
    render_batch(jobs[:1])
    jobs[0].output.write_text("kept")
    report = render_batch(jobs, resume=True)
    assert (report.written, report.skipped, jobs[0].output.read_text()) == (1, 1, "kept")


def test_two_jobs_may_not_share_an_output(tmp_path):
    jobs = [Job("a.obj", tmp_path / "x.png"), Job("b.obj", tmp_path / "sub/../x.png")]
    with pytest.raises(rhi.ValidationError, match="2 jobs would write this one file"):
        render_batch(jobs)


def test_finding_models_takes_any_case_and_leaves_hidden_files(tmp_path):
    for name in ("b/é 1.STL", "a.glb", "._a.glb", ".git/c.obj", "d.obj/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_models(tmp_path) == [tmp_path / "a.glb", tmp_path / "b/é 1.STL"]


def test_a_shader_with_a_long_loop_pickles():
    def four(x):
        return sin(sin(sin(sin(x) + 0.1) + 0.2) + 0.3) + 0.4

    def sixteen(x):
        return four(four(four(four(x))))

    def sixty_four(x):
        return sixteen(sixteen(sixteen(sixteen(x))))

    @fragment
    def deep(v: Surface, *, turns: int) -> vec4:
        x = v.world.x
        for _ in range(turns):
            x = sixty_four(sixty_four(x)) * v.world.y
        return vec4(x, 0.0, 0.0, 1.0)

    scene = Scene(square(Material(shader=deep, uniforms={"turns": 2})))
    copied = render(pickle.loads(pickle.dumps(scene)), SMALL.size).color  # compiles from the copy
    np.testing.assert_array_equal(copied, render(scene, SMALL.size).color)
    assert len(np.unique(copied[..., 0])) > 5
