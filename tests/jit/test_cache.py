"""Trouble with the code cache costs a compile, and never a wrong pixel."""

import errno
import gc
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import softrhi as rhi
from softrhi.jit import cache
from softrhi.jit.routines import generate
from tests.jit.frames import digest, printed_by


class Adder:
    """A routine that counts how often it is compiled."""

    def __init__(self, amount):
        self.amount, self.compiles = amount, 0

    def __call__(self, word):
        return generate(f"add {self.amount}", 1, self._emit)(word)

    def _emit(self, word):
        self.compiles += 1
        return word + self.amount


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SOFTRHI_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: b"",
        lambda entry: entry[:20],
        lambda entry: entry[:-1],
        lambda entry: bytes(len(entry)),
        lambda entry: entry[:100] + bytes([entry[100] ^ 1]) + entry[101:],
    ],
    ids=["emptied", "cut short", "cut by a byte", "zeroed", "a flipped bit"],
)
def test_a_damaged_entry_is_compiled_again_and_mended(folder, damage):
    add = Adder(2)
    assert (add(1), add(1), add.compiles) == (3, 3, 1)
    [entry] = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert (add(1), add(1), add.compiles) == (3, 3, 2)


def test_an_entry_under_another_s_name_is_not_trusted(folder):
    Adder(2)(0)
    [first] = folder.iterdir()
    Adder(5)(0)
    [second] = set(folder.iterdir()) - {first}
    first.replace(second)
    assert Adder(5)(0) == 5


def test_a_folder_that_cannot_be_made_is_done_without(folder):
    folder.write_text("a file is in the way")
    add = Adder(2)
    assert (add(1), add(1), add.compiles) == (3, 3, 2)


def test_an_entry_that_cannot_be_replaced_leaves_no_litter(folder):
    Adder(2)(0)
    [entry] = folder.iterdir()
    entry.unlink()
    entry.mkdir()
    assert Adder(2)(1) == 3
    assert list(folder.iterdir()) == [entry]


def test_code_that_does_not_link_is_not_kept(folder):
    def refuse(code):
        raise RuntimeError("a symbol is missing")

    with pytest.raises(RuntimeError, match="missing"):
        cache.load_code("key", lambda: b"bad", refuse)
    assert cache.load_code("key", lambda: b"good", bytes.decode) == "good"


def test_a_full_cache_drops_only_its_own_files(folder, monkeypatch):
    monkeypatch.setattr(rhi.limits, "MAX_CACHE_BYTES", 100)
    folder.mkdir()
    for name in ("old.code", "notes.txt"):
        (folder / name).write_bytes(bytes(200))
    assert Adder(2)(1) == 3
    assert not (folder / "old.code").exists()
    assert (folder / "notes.txt").exists()


def test_a_warm_start_draws_the_same_without_importing_numba():
    expected = digest()
    code = "import sys, tests.jit.frames as f; print(f.digest(), 'numba' in sys.modules)"
    assert printed_by(code) == [expected, "False"]


on_unix = pytest.mark.skipif(os.name != "posix", reason="needs Unix's users and limits")


def kept(key, code=b"new"):
    return cache.load_code(key, lambda: code, bytes)


@on_unix
@pytest.mark.parametrize("is_enabled", [True, False])
def test_a_compile_leaves_the_garbage_collector_as_it_was(folder, is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        with pytest.raises(ZeroDivisionError):
            cache.load_code("fails", lambda: 1 / 0, bytes)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()


def test_the_cache_is_private_whatever_the_umask(folder):
    umask = os.umask(0)
    try:
        kept("key")
    finally:
        os.umask(umask)
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


def give_away(entry):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown(entry, 54321, -1)


def move_behind_a_link(entry):
    entry.symlink_to(entry.rename(entry.with_name("elsewhere")))


def replace_by_a_pipe(entry):
    entry.unlink()
    os.mkfifo(entry, 0o600)


@on_unix
@pytest.mark.parametrize(
    "change",
    [
        lambda entry: entry.chmod(0o620),
        lambda entry: entry.chmod(0o602),
        give_away,
        move_behind_a_link,
        replace_by_a_pipe,
    ],
)
def test_an_entry_that_another_user_could_have_written_is_not_loaded(folder, change):
    assert kept("key", b"theirs") == kept("key") == b"theirs"
    change(*folder.iterdir())
    assert kept("key") == b"new"


def test_one_process_cannot_outgrow_the_limit_and_keeps_what_it_uses(folder, monkeypatch):
    monkeypatch.setattr(rhi.limits, "MAX_CACHE_BYTES", 100_000)
    kept("in use", b"old")
    for number in range(300):
        kept(f"key {number}", bytes(1000))
        assert sum(entry.stat().st_size for entry in folder.iterdir()) <= 100_000
        assert kept("in use") == b"old"
    assert len(list(folder.iterdir())) > 50


def test_an_entry_from_other_sources_is_not_used(tmp_path):
    package = Path(rhi.__file__).parent
    copy = shutil.copytree(package, tmp_path / "softrhi", ignore=lambda *_: ["__pycache__"])

    def loaded(code):
        script = f"""
import sys; sys.path.insert(0, {str(tmp_path)!r})
from softrhi.jit.cache import load_code
print(load_code("key", lambda: b"{code}", bytes.decode))"""
        return printed_by(script, SOFTRHI_CACHE_DIR=str(tmp_path / "cache"))

    assert loaded("first") == loaded("second") == ["first"]
    with (copy / "merger/factors.py").open("a") as source:
        source.write("# edited")
    assert loaded("third") == ["third"]


def sums():
    return [Adder(amount)(1) for amount in range(20)]


SUMS = "from tests.jit.test_cache import *\n{}\nprint(sum(sums() + sums()))"


def test_processes_that_race_for_a_small_cache(folder):
    code = SUMS.format("rhi.limits.MAX_CACHE_BYTES = 8000")
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(printed_by, [code] * 3)) == [["420"]] * 3
    assert not list(folder.glob("draft*"))


@on_unix
def test_a_full_disk_leaves_no_part_of_an_entry(folder):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert printed_by(SUMS.format(full)) == ["420"]
    assert not list(folder.iterdir())


@on_unix
def test_a_read_only_cache_is_still_read(folder, monkeypatch):
    def refuse(*arguments, **keywords):
        raise OSError(errno.EROFS, "Read-only file system")

    kept("key", b"old")
    monkeypatch.setattr(os, "utime", refuse)  # root would pass over a folder's mode
    monkeypatch.setattr(tempfile, "mkstemp", refuse)
    assert (kept("key"), kept("other")) == (b"old", b"new")


@on_unix
def test_a_user_without_a_home_has_a_cache(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "SOFTRHI_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert kept("key", b"old") == kept("key") == b"old"
    assert cache.cache_folder().parent == tmp_path
