"""The HTML report in Chromium."""

import shutil

import pytest

from pytest_verifier.reports.html import write_html
from tests.reports.records import everything, large_run, poisoned

pytestmark = pytest.mark.real

LOWEST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const pixel = (colour) => {
    canvas.clearRect(0, 0, 1, 1);
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    return [...canvas.getImageData(0, 0, 1, 1).data];
  };
  const luminance = (rgba) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => {
    const c = rgba[index] / 255;
    return sum + weight * (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  }, 0.05);
  const ground = (element) => {
    const own = pixel(getComputedStyle(element).backgroundColor);
    return own[3] ? own : ground(element.parentElement);
  };
  return Math.min(...[...document.body.querySelectorAll("*")].map((element) => {
    const ratio = luminance(pixel(getComputedStyle(element).color)) / luminance(ground(element));
    return Math.max(ratio, 1 / ratio);
  }));
}"""
OPEN_ALL = "document.querySelectorAll('details').forEach((each) => { each.open = true; })"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    found = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if not found:
        pytest.skip("needs chromium or google-chrome on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser, tmp_path):
    """Every visit also checks that the page asked for nothing and broke no rule."""
    path, pages, complaints, requests = tmp_path / "report.html", [], [], set()

    def open_page(record, **options):
        write_html(record, path)
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda request: requests.add(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert (complaints, requests) == ([], {path.as_uri()})


@pytest.mark.parametrize(("theme", "light"), [("light", True), ("dark", False)])
def test_both_themes_are_legible(visit, theme, light):
    page = visit(everything(), color_scheme=theme)
    page.evaluate(OPEN_ALL)
    red = page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (red > 128) == light
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5


@pytest.mark.parametrize("width", [380, 1280])
def test_hostile_text_is_only_shown(visit, width):
    page = visit(poisoned(everything()), viewport={"width": width, "height": 800})
    page.evaluate(OPEN_ALL)
    assert page.title() == "Failed · pytest-verifier"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert "<script>document.title" in page.locator(".test .name").first.text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_policy_would_stop_a_script_that_escaping_missed(browser, tmp_path):
    path = tmp_path / "report.html"
    write_html(everything(), path)
    slipped = path.read_text("utf-8").replace("<main>", "<main><script>document.title=1</script>")
    path.write_text(slipped, "utf-8")
    with browser.new_page(offline=True) as page:
        page.goto(path.as_uri())
        assert page.title() == "Failed · pytest-verifier"


def test_the_keyboard_reaches_a_reason(visit):
    page = visit(large_run(20))
    page.get_by_label("Filter tests by name").focus()
    page.keyboard.type("test_13")
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    test = page.locator(".test:visible")
    assert not test.locator("blockquote").first.is_visible()
    page.keyboard.press("Space")
    assert test.locator("blockquote").first.is_visible()
    assert test.locator(".letters").first.is_visible()
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"


def test_it_is_readable_without_scripts(visit):
    page = visit(everything(), java_script_enabled=False)
    assert page.locator("#filter").is_hidden()
    assert page.locator(".test:visible").count() == len(everything().tests)


def test_two_thousand_tests(visit):
    page = visit(large_run(2_000))
    statuses = page.evaluate("[...document.querySelectorAll('.test')].map(t => t.dataset.status)")
    assert statuses == ["failed"] * 200 + ["passed"] * 1_800
    page.locator("select").select_option("failed")
    assert page.locator("#shown").text_content() == "200 of 2000"
    page.locator("input").fill("test_1990")
    page.locator(".test:not([hidden]) > summary").click()
    assert "below the threshold" in page.locator(".test:not([hidden])").inner_text()
