"""Users keep golden images, so a change to these bytes breaks them."""

from pathlib import Path

from tests.jit.gallery import digests


def test_the_gallery_has_the_bytes_of_earlier_releases():
    recorded = Path(__file__).with_name("gallery.txt").read_text("utf-8")
    assert " ".join(digests()).split() == recorded.split()
