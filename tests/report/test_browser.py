"""The report in a real browser with no network."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import HOSTILE_NAME, table

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, simulated):
    page, problems = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True), []
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    page.goto((simulated / "results" / "2023-01" / "report.html").as_uri())
    yield page
    page.close()
    assert problems == []


def drawn(page, name):
    figure = page.locator(f"[data-figure={name}]")
    figure.scroll_into_view_if_needed()
    page.wait_for_selector(f"[data-figure={name}][data-drawn]")
    return figure


def test_every_figure_draws_within_a_laptops_width(page):
    names = [figure.get_attribute("data-figure") for figure in page.locator("#atlas figure").all()]
    assert len(names) > 20
    for name in names:
        assert drawn(page, name).locator(".chart").evaluate("chart => chart.scrollWidth - chart.clientWidth") == 0, name
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


def test_a_disease_is_found_by_keyboard_alone(page):
    page.keyboard.press("/")
    page.keyboard.type("myocardial cholel")
    expect(page.locator("#matches")).to_have_text("No disease matches.")
    page.fill("#search", "cholelith")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#disease h1")).to_have_text("K80 Cholelithiasis")
    expect(page.locator("#statuses")).to_contain_text("Risk factors, women")
    for name in ("hazard_ratios", "biomarker_profile", "incidence", "volcano"):
        expect(drawn(page, name)).to_contain_text("Simulated data")
    expect(page.locator("#estimates")).to_contain_text("smoking=current (vs never)")
    page.reload()
    expect(page.locator("#neighbours")).to_contain_text("Nearest by biomarkers")


@pytest.mark.parametrize(
    ("name", "marks"), [("map", ".mark-symbol.role-mark path"), ("dendrogram", ".mark-rect.role-mark path")]
)
def test_a_click_in_a_figure_opens_the_disease(name, marks, page, simulated):
    mark = drawn(page, name).locator(marks).last
    disease = mark.evaluate("node => node.__data__.datum.disease")
    mark.click()
    expect(page.locator("#disease h1")).to_contain_text(disease)
    assert disease in table(simulated, "diseases")["disease"]
    page.go_back()
    expect(page.locator(f"[data-figure={name}]")).to_be_in_viewport()


def test_markup_in_a_name_stays_text(page):
    page.fill("#search", HOSTILE_NAME)
    page.keyboard.press("Enter")
    expect(page.locator("#disease h1")).to_have_text(HOSTILE_NAME)
    expect(drawn(page, "hazard_ratios")).to_contain_text(HOSTILE_NAME)
    assert page.locator("b", has_text="x").filter(has_not_text="skipped").count() == 0
