"""The report in a real browser: Chromium or Chrome, found on PATH."""

import shutil

import pytest

import annlang
from report_reading import answers_in
from synthetic import followed

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if BROWSER is None:
        pytest.skip("no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=BROWSER, args=["--disable-gpu", "--disable-quic"])
        yield launched
        launched.close()


def test_the_report_works_alone_and_offline(browser, hostile, tmp_path):
    address = shutil.copy(hostile.folder / "report.html", tmp_path / "sent.html").as_uri()
    complaints, requests = [], []
    page = browser.new_page(offline=True)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)

    assert page.inner_text("h1") == "<i>Title</i> $x$"
    assert "<b>bold</b>" in page.inner_text("#sample-table")
    assert page.locator("td b, h1 i, img:not(figure img)").count() == 0
    shown = hostile.charts.keys() - {"selection-frequency"}  # the panel's table has its numbers
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * len(shown)

    ranks, heading = page.locator("#gene-table td:nth-child(2)"), page.locator("#gene-table th").nth(1)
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
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [address]


def test_on_a_phone_ids_stay_whole_and_in_sight_beside_the_call(browser, assay):
    page = browser.new_page(offline=True, viewport={"width": 360, "height": 700})
    page.goto((assay.folder / "report.html").as_uri())
    lines = "cell => { const text = new Range(); text.selectNodeContents(cell); return text.getClientRects().length }"
    gene, cells = page.locator("#gene-table td").first, page.locator("#sample-table tbody tr:first-child td")
    assert gene.inner_text().startswith("ENSG")
    assert gene.locator("a").evaluate(lines) == cells.first.evaluate(lines) == 1
    assert cells.nth(2).inner_text() in ("", "wrong")
    assert cells.nth(2).evaluate("cell => cell.getBoundingClientRect().right") <= 360
    page.locator("#samples .table").evaluate("box => box.scrollLeft = 1000")
    assert cells.first.bounding_box()["x"] >= 0
    scales = page.evaluate("""[...document.querySelectorAll("figure")].map(
        figure => figure.querySelector("img").width / figure.style.getPropertyValue("--points"))""")
    assert 7 * min(scales) > 9  # pixels of a label's type


def test_sorting_goes_back_to_the_top_of_a_table_that_says_how_long_it_is(browser, assay):
    page = browser.new_page(offline=True)
    page.goto((assay.folder / "report.html").as_uri())
    assert "The table has 110 rows." in page.inner_text("#samples .aside")
    page.locator("#samples .table").evaluate("box => box.scrollTop = 900")
    page.locator("#sample-table th", has_text="Truth").click()
    assert page.locator("#samples .table").evaluate("box => box.scrollTop") == 0


CUT_OFF_OR_OVERLAPPING = """() => {
    const frame = document.documentElement.getBoundingClientRect();
    const labels = [...document.querySelectorAll("text")].map(text => {
        const box = text.getBoundingClientRect(), blank = 0.2 * Math.min(box.width, box.height);  // around the ink
        return [text.textContent, box.left + blank, box.top + blank, box.right - blank, box.bottom - blank];
    });
    const cross = (a, b) => a[1] < b[3] && b[1] < a[3] && a[2] < b[4] && b[2] < a[4];
    const outside = a => a[1] < 0 || a[2] < 0 || a[3] > frame.right || a[4] > frame.bottom;
    return labels.filter((a, at) => outside(a) || labels.slice(0, at).some(b => cross(a, b))).map(a => a[0]);
}"""


@pytest.mark.parametrize(
    "study", ["khan", "hostile", "one_gene", "large", "assay", "horizon", "sites", "prognosis", "number"]
)
def test_no_label_of_a_figure_is_cut_off_or_covered(browser, study, request):
    page = browser.new_page(offline=True)
    for path in request.getfixturevalue(study).folder.glob("figures/*.svg"):
        page.goto(path.as_uri())
        assert page.evaluate(CUT_OFF_OR_OVERLAPPING) == [], path.name


def test_every_verdict_is_on_the_first_screen_and_leads_to_its_text(browser, draw):
    matrix, sheet = followed(120, 12)
    study = """labels column class; survival time event; covariates age; validate by batch; holdout 30; subgroups stage
        panel 3; backend discriminant; roundrobin 2; calibrate; aim sensitivity 80%"""
    drawn = draw(annlang.run(study, matrix, labels=sheet))
    page = browser.new_page(offline=True, viewport={"width": 1280, "height": 800})
    page.goto((drawn.folder / "report.html").as_uri())
    answers = drawn.results.report.answers
    assert page.locator(".answer").count() == len(answers) >= 10
    assert page.locator(".answer").last.evaluate("row => row.getBoundingClientRect().bottom") <= 800
    assert len(answers_in(drawn.page)) == len(answers)
    for link in page.locator(".answer a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
