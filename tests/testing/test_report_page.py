"""The report, in a real browser."""

import io
import os
import shutil

import PIL.Image
import pytest

HOSTILE = "</h2><img src=x onerror=alert(1)><script>alert(2)</script> $sections & 'é'"
RED, BLUE = (255, 0, 0), (0, 0, 255)
ESCAPING_OFF = "disable_test_id_escaping_and_forfeit_all_rights_to_community_support = true"


@pytest.fixture
def browser(tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (
        *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
        *("disable-background-networking", "disable-component-update"),
        *("host-resolver-rules=MAP * ~NOTFOUND", "window-size=1200,900"),
        f"user-data-dir={tmp_path / 'profile'}",
        *["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


def test_the_slider_moves_and_names_stay_text(project, browser, tmp_path_factory):
    from selenium.webdriver import ActionChains

    project.write("pytest.ini", "[pytest]\n" + ESCAPING_OFF)
    project.write(
        "test_page.py",
        f"""
        import numpy as np, pytest
        from softrhi.testing import assert_images_match

        @pytest.mark.parametrize("name", [{HOSTILE!r}])
        def test_colour(name):
            assert_images_match(*({{name: np.full((6, 8, 3), c, "u1")}} for c in {(BLUE, RED)}))
        """,
    )
    project.run(status=1)
    alone = project.page.rename(tmp_path_factory.mktemp("elsewhere") / "report.html")
    browser.get(alone.as_uri())

    heading = browser.find_element("css selector", "h2")
    assert heading.text == f"test_page.py::test_colour[{HOSTILE}] {HOSTILE}"
    assert browser.execute_script("return document.scripts.length") == 1
    assert browser.execute_script("return [...document.images].map(i => i.naturalWidth)") == [8] * 3

    slider = browser.find_element("css selector", ".slider")

    def colours():
        shot = PIL.Image.open(io.BytesIO(slider.screenshot_as_png)).convert("RGB")
        return [shot.getpixel((shot.width * third // 3, shot.height // 4)) for third in (1, 2)]

    assert colours() == [RED, BLUE]
    for share, seen in ((0.4, [RED, RED]), (-0.4, [BLUE, BLUE])):
        distance = int(share * slider.size["width"])
        ActionChains(browser, duration=0).drag_and_drop_by_offset(slider, distance, 0).perform()
        assert colours() == seen
    assert browser.get_log("browser") == []
