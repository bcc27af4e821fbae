"""How fast a report opens and answers, in headless Chromium. Usage: report.py REPORT.html."""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import require, show
from playwright.sync_api import Page, sync_playwright

IS_DRAWN = "(heading) => document.querySelector('main').ariaBusy === 'false' && document.title !== heading"


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def open_and_search(page: Page, report: Path) -> None:
    page.goto(report.resolve().as_uri())
    page.wait_for_function(IS_DRAWN, arg="")
    page.fill("#search", "I21.9")
    require(page.get_by_role("option").count() > 0, "the search found nothing")


def visit(page: Page, address: str) -> None:
    before = page.title()
    page.evaluate("(address) => (location.hash = address)", address)
    page.wait_for_function(IS_DRAWN, arg=before)


if __name__ == "__main__":
    report = Path(sys.argv[1])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        rows = [("Opening it, with its picture and a first search", seconds(lambda: open_and_search(page, report)))]
        views = page.locator("nav a").evaluate_all("(links) => links.map((link) => link.hash)")
        last_of_each_kind = page.evaluate(
            "Object.values(Object.fromEntries(data.pages.map(([at, kind]) => [kind, at])))"
        )
        for address in ["#disease=I21", *last_of_each_kind, *views[1:]]:
            rows.append((address, seconds(lambda address=address: visit(page, address))))
    show(f"A report of {report.stat().st_size / 1e6:.1f} MB", ["With every figure drawn", "Seconds"], rows)
