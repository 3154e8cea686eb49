"""Trouble with the code cache costs a compile, and never a wrong pixel."""

import pytest

import softrhi as rhi
from softrhi.jit import cache
from softrhi.jit.routines import generate, in_ieee_mode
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
    with in_ieee_mode():  # this loads a routine of its own, which must not land in the new folder
        pass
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
