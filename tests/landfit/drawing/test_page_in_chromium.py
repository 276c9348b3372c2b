import numpy as np
from PIL import Image
from playwright.sync_api import expect

from landfit.drawing import page as drawing
from landfit.fitting.threads import silent
from landfit.formats import Report
from landfit.records import Dataset, Instance, Sample, Scheme
from support.editor import chromium

MARKUP = "</script><img src=x onerror=alert(1)> & <!--"


def test_it_works_from_disk_a_page_at_a_time_and_keeps_text_as_text(tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "EMBEDDED", 100)
    Image.new("RGB", (64, 48)).save(image := tmp_path / "javascript:a #1.png")
    samples = [
        Sample(image, (Instance.from_shape([(9, 9), (np.nan, np.nan)], score=n / 130),), {}, f"image {n}")
        for n in range(130)
    ]
    samples.append(Sample(image, (), {MARKUP: MARKUP}, MARKUP))
    out = tmp_path / "50% done.html"
    drawing.draw_page(
        Dataset(Scheme.named(["a", MARKUP]), tuple(samples)), out, False, Report(), silent, MARKUP
    )
    with chromium() as browser:
        page, errors = browser.new_page(), []
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(out.as_uri())
        names = page.locator("main a")
        assert (page.title(), names.first.inner_text(), names.count()) == (MARKUP, MARKUP, 120)
        assert names.first.evaluate("link => link.href") == image.as_uri()

        page.locator("main button").last.click()
        page.keyboard.press("ArrowRight")
        expect(page.locator("dialog a")).to_have_text("image 119")
        expect(page.locator("dialog img")).to_have_js_property("naturalWidth", drawing.SIDE)
        expect(page.locator("#range")).to_have_text("121\N{EN DASH}131 of 131")
        page.keyboard.press("Escape")
        page.select_option("#kind", "Doubtful")
        page.select_option("#order", "Surest first")
        page.fill("#search", "Image 6")
        expect(names).to_have_text([f"image {number}" for number in (64, 63, 62, 61, 60, 6)])
        assert not errors
