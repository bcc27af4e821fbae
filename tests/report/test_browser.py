"""The report at full size, in a real browser with no network. Any console message or request fails a test."""

import itertools
import math
import re
import shutil
import sys
from pathlib import Path
from urllib.parse import quote

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from support import FORMULA_NAME, HOSTILE_NAME

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
PAGES = ["disease=I21", "cluster=biomarkers:1", "cluster=risk_factors:1"]
PAGES += ["exposure=bmi", "exposure=crp", "exposure=protein_2991"]
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, full_size):
    page, problems = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True), []
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or problems.append(request.url)
    )
    page.set_default_timeout(90_000)
    page.goto(full_size[0].as_uri())
    yield settled(page)
    page.close()
    assert problems == []


def settled(page):
    """Waits for the view that the address names, with all its figures."""
    page.evaluate("new Promise((resolve) => setTimeout(resolve, 50))")
    page.wait_for_selector("main[aria-busy=false]")
    return page


def visit(page, address):
    page.evaluate("(address) => (location.hash = address)", address)
    return settled(page)


def views(page):
    return [link.get_attribute("href") for link in page.locator("nav a:not([href='#all'])").all()]


def figure(page, name):
    return page.locator(f"[data-figure={name}]")


def matches(page, text):
    page.fill("#search", text)
    return [found.splitlines()[0] for found in page.get_by_role("option").all_inner_texts()]


def test_it_is_full_size_and_under_15_mb(full_size):
    report, tables = full_size
    assert len(tables["diseases"]) == 450 and len(tables["biomarker_clusters"]) > 200
    assert len(tables["exposure_scan"]) > 600_000 and report.stat().st_size < 15e6


def test_the_first_screen_has_the_findings_and_the_map(page):
    for text in ("The cohort has", "mapped diseases fall into", "against comorbidity in other people", "The scan of"):
        expect(page.locator("main p, main li").filter(has_text=text)).to_be_in_viewport(ratio=1)
    expect(figure(page, "map").locator("svg")).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize("width", [820, 1280, 1920])
def test_every_view_draws_all_its_figures_within_the_window(width, page):
    page.set_viewport_size({"width": width, "height": 900})
    seen = set()
    for address in views(page) + PAGES:
        drawings = visit(page, address).locator("figure")
        shown = drawings.evaluate_all(
            "(all) => all.map((it) => [it.dataset.figure, it.querySelector('svg').getBoundingClientRect().right])"
        )
        assert [name for name, right in shown if right > width] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        overflows = page.locator(".chart").evaluate_all("(all) => all.map((it) => it.scrollWidth - it.clientWidth)")
        assert not any(overflows), address
        seen |= {name for name, _ in shown}
    assert len(seen) > 25
    page.fill("#search", "disease")
    expect(page.locator("#results")).to_be_in_viewport(ratio=1)


def test_the_search_takes_codes_common_names_and_words(page):
    expected = {
        "I21.9": "I21 Acute myocardial infarction",
        "i219": "I21 Acute myocardial infarction",
        "heart attack": "I21 Acute myocardial infarction",
        "breast cancer": "C50 Malignant neoplasm of breast",
        "infarction myocard": "I21 Acute myocardial infarction",
        "esophagitis": "K20 Oesophagitis",
        "R07.4": HOSTILE_NAME,
        "protein_2991": "protein_2991",
        "high blood pressure": "I10 Essential (primary) hypertension",
        "heart attacks": "I21 Acute myocardial infarction",
        "type II diabetes": "E11 Type 2 diabetes mellitus",
        "CRP": "C-reactive protein",
        "smoking": "Smoking",
    }
    assert {text: matches(page, text)[0] for text in expected} == expected
    assert all(title.startswith("I2") for title in matches(page, "I2")[:3])
    assert matches(page, "myocardial cholel") == []
    expect(page.locator("#results")).to_have_text("Nothing matches.")


def test_the_keyboard_finds_a_disease_and_saves_its_figure(page, full_size):
    page.keyboard.press("/")
    page.keyboard.type("gallstones")
    page.keyboard.press("Enter")
    expect(settled(page).locator("h1")).to_have_text("K80 Cholelithiasis")
    expect(page.locator("h1")).to_be_focused()
    saved = {}
    for _ in range(20):
        page.keyboard.press("Tab")
        if (text := page.evaluate("document.activeElement.textContent")).startswith("Save") and len(saved) < 3:
            with page.expect_download() as download:
                page.keyboard.press("Enter")
            saved[download.value.suggested_filename] = Path(download.value.path()).read_bytes()
    assert list(saved) == [f"hazard_ratios_k80.{kind}" for kind in ("svg", "png", "csv")], text
    svg, png, csv = saved.values()
    for words in ("Risk factors: K80 Cholelithiasis", "Smoking: current, against never", "kg/m²", "Simulated data"):
        assert words in svg.decode()
    assert ">1</text>" in svg.decode() and svg.startswith(b"<svg") and png.startswith(b"\x89PNG")
    exact = full_size[1]["risk_factor_estimates"].filter(disease="K80")["log_hr"].exp()
    assert sorted(pl.read_csv(csv)["Hazard ratio"]) == pytest.approx(sorted(exact), rel=1e-3)


def test_every_link_leads_to_a_page_and_none_is_out_of_reach(page):
    n_pages, broken, unreached = page.evaluate("""() => {
        const pages = [...document.querySelectorAll("script[data-address]")];
        const addresses = new Set(pages.map((each) => each.dataset.address));
        const texts = [...pages.map((each) => each.textContent), document.querySelector("nav").innerHTML];
        const links = new Set(texts.flatMap((text) => [...text.matchAll(/href="([^"&]+)/g)].map((found) => found[1])));
        return [addresses.size, [...links.difference(addresses)], [...addresses.difference(links)]];
    }""")
    assert n_pages > 3450 and broken == ["#all"] and unreached == []


def test_a_link_survives_back_and_a_reload(page):
    link = visit(page, "#risk-clusters").locator("table a[href^='#cluster']").last
    link.scroll_into_view_if_needed()
    name, left_at = link.inner_text(), page.evaluate("scrollY")
    link.click()
    expect(settled(page).locator("h1")).to_have_text(f"Risk-factor cluster {name}")
    page.reload()
    expect(settled(page).locator("h1")).to_have_text(f"Risk-factor cluster {name}")
    page.go_back()
    assert settled(page).evaluate("scrollY") == left_at > 0

    figure(visit(page, "#biomarkers"), "biomarker").locator("select").select_option("crp")
    page.wait_for_selector("[data-drawn=crp]")
    page.reload()
    expect(figure(settled(page), "biomarker").locator("svg")).to_contain_text("C-reactive protein across diseases")
    expect(visit(page, "#disease=i21.9").locator("h1")).to_have_text("I21 Acute myocardial infarction")
    expect(visit(page, "#disease=Z99999").locator("h1")).to_have_text("This atlas has no disease named Z99999")


@pytest.mark.parametrize(
    ("view", "name", "marks", "field"),
    [
        ("map", "map", ".mark-symbol.role-mark path", "disease"),
        ("map", "map", ".mark-text.role-mark text", "cluster_page"),
        ("risk-clusters", "dendrogram", ".mark-text.role-mark text", "cluster_page"),
        ("similarity", "correlations", ".mark-text.role-mark text", "cluster_page"),
        ("similarity", "neighbourhood", ".mark-text.role-mark text", "disease"),
        ("scan", "volcano", ".mark-symbol.role-mark path", "exposure"),
    ],
)
def test_a_click_in_a_figure_opens_what_it_shows(view, name, marks, field, page):
    drawn = figure(visit(page, view), name).locator(marks)
    mark = drawn.nth(drawn.evaluate_all("(all, field) => all.findLastIndex((it) => it.__data__.datum[field])", field))
    key = mark.evaluate("(node, field) => node.__data__.datum[field]", field)
    mark.click()
    assert settled(page).url.endswith(f"#{field.removesuffix('_page')}={quote(key, safe=':')}")
    expect(page.locator("h1")).not_to_contain_text("has no")
    page.go_back()
    expect(settled(page).locator(f"[data-figure={name}]")).to_be_in_viewport()


def test_an_axis_label_is_a_link_too(page):
    figure(visit(page, "#disease=I21"), "hazard_ratios").get_by_text("Smoking: current, against never").click()
    expect(settled(page).locator("h1")).to_have_text("Smoking")


def test_the_map_hides_no_point_names_its_clusters_and_finds_a_disease(page, full_size):
    chart, clusters = figure(visit(page, "#map"), "map"), full_size[1]["biomarker_clusters"]

    def places_now():
        marks = chart.locator(".mark-symbol.role-mark").first.locator("path")
        return marks.evaluate_all("(all) => all.map(({ __data__: at }) => [at.x, at.y, at.size])")

    places = places_now()
    assert len(places) == len(clusters)
    assert min(math.dist(a[:2], b[:2]) for a, b in itertools.combinations(places, 2)) > places[0][2] ** 0.5
    names = {
        int(found[1]) for text in chart.locator("text").all_text_contents() if (found := re.match(r"(\d+)\.", text))
    }
    assert names == set(clusters["cluster"].drop_nulls())

    chart.get_by_label("Find").fill("heart attack")
    found = chart.locator("text", has_text="I21 Acute myocardial infarction").last
    expect(found).to_be_in_viewport()
    for _ in range(2):
        chart.get_by_label("Zoom in").click()
    expect(chart.locator("text").filter(has_text=re.compile("^I21$"))).to_be_in_viewport()
    first, second, *_ = zoomed = places_now()
    assert math.dist(first[:2], second[:2]) == pytest.approx(4 * math.dist(places[0][:2], places[1][:2]))
    chart.locator(".chart").press("ArrowUp" if first[1] < 0 else "ArrowDown")
    chart.locator(".chart").press("ArrowLeft" if first[0] < 0 else "ArrowRight")
    settled(page)
    assert places_now() != zoomed
    chart.get_by_text("Reset").click()
    settled(page)
    assert places_now() == places and page.url.endswith("#map")
    chart.get_by_label("Find").fill("I21.9")
    page.reload()
    expect(settled(page).get_by_label("Find", exact=True)).to_have_value("I21 Acute myocardial infarction")


def test_a_proteins_page_has_its_estimate_in_every_disease(page, full_size):
    exact = full_size[1]["exposure_scan"].filter(exposure="protein_2991").sort("p")
    rows = visit(page, "#exposure=protein_2991").locator("figure tbody tr")
    expect(rows).to_have_count(len(exact))
    disease, _, ratio, *_ = rows.first.locator("td").all_inner_texts()
    assert disease.startswith(exact["disease"][0]) and float(ratio) == pytest.approx(
        math.exp(exact["log_hr"][0]), abs=0.006
    )
    page.get_by_role("button", name="Hazard ratio").click()
    assert float(rows.first.locator("td").nth(2).inner_text()) == pytest.approx(
        math.exp(exact["log_hr"].min()), abs=0.006
    )


def test_the_changes_name_a_dissolved_cluster_a_moved_disease_and_the_scan(page, full_size):
    n_gained = len(full_size[1]["exposure_scan"].filter(pl.col("q") < 0.05, exposure="protein_1"))
    text = visit(page, "#changes").locator("main").inner_text()
    assert "1 cluster dissolved and 1 disease moved to another cluster." in text
    assert n_gained > 0 and f"The scan gained {n_gained:,} associations and lost 0." in text


def test_the_whole_report_prints_with_every_figure(page):
    n_figures = sum(visit(page, address).locator("figure").count() for address in views(page))
    visit(page, "#all").emulate_media(media="print")
    page.set_viewport_size({"width": 695, "height": 1000})  # A4 within its margins
    boxes = [svg.bounding_box() for svg in page.locator("figure svg").all()]
    assert len(boxes) == n_figures > 20 and all(box["x"] + box["width"] <= 695 and box["height"] > 100 for box in boxes)
    assert page.evaluate("document.documentElement.scrollWidth") <= 695
    expect(page.locator("nav")).to_be_hidden()
    assert page.pdf(format="A4").count(b"/Type /Page\n") > 15


@pytest.mark.skipif(not AXE.exists(), reason="`make axe` installs axe-core")
def test_axe_finds_nothing_serious(page):
    page.evaluate(AXE.read_text())
    for address in [*(view for view in views(page) if view != "#exposures"), *PAGES]:
        visit(page, address).locator("summary").evaluate_all("(all) => all.slice(0, 1).forEach((each) => each.click())")
        page.fill("#search", "heart" * (address == "#overview"))
        found = page.evaluate("axe.run({ exclude: ['figure svg > *'] }, { resultTypes: ['violations'] })")["violations"]
        serious = [
            (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
        ]
        assert serious == [], address


def test_markup_and_formulas_in_a_name_stay_text(page):
    page.fill("#search", HOSTILE_NAME)
    page.keyboard.press("Enter")
    expect(settled(page).locator("h1")).to_have_text(HOSTILE_NAME)
    expect(figure(page, "hazard_ratios")).to_contain_text(HOSTILE_NAME)
    assert page.locator("b", has_text="x").filter(has_not_text="skipped").count() == 0
    with page.expect_download() as download:
        figure(visit(page, "#map"), "map").get_by_text("Save CSV").click()
    assert f"\n\"'{FORMULA_NAME}" in Path(download.value.path()).read_text()
