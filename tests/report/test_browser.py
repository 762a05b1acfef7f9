"""The report in a real browser: Chromium or Chrome, found on PATH."""

import shutil

import pytest

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.mark.skipif(BROWSER is None, reason="no Chromium on PATH")
def test_the_report_works_alone_and_offline(hostile, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    address = shutil.copy(hostile.folder / "report.html", tmp_path / "sent.html").as_uri()
    complaints, requests = [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=BROWSER, args=["--disable-gpu", "--disable-quic"])
        page = browser.new_page(offline=True)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)

        assert page.inner_text("h1") == "<i>Title</i> $x$"
        assert "<b>bold</b>" in page.inner_text("#sample-table")
        assert page.locator("td b, h1 i, img:not(figure > img)").count() == 0
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * len(
            hostile.sheets
        )

        ranks, heading = page.locator("#gene-table td:first-child"), page.locator("#gene-table th").first
        ascending = [str(rank) for rank in hostile.results.panel["rank"]]
        page.locator("#gene-table th", has_text="Gene").click()
        assert ranks.all_inner_texts() != ascending
        heading.click()
        assert ranks.all_inner_texts() == ascending
        heading.locator("button").press("Enter")
        assert ranks.all_inner_texts() == ascending[::-1]
        assert heading.get_attribute("aria-sort") == "descending"

        for medium, width in (("screen", 1200), ("screen", 380), ("print", 688)):  # the last is A4 less its margins
            page.emulate_media(media=medium)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (medium, width)
        browser.close()
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [address]
