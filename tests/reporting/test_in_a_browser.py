import shutil

import pytest

import probvaa
from probvaa.reporting.document.html import Page
from probvaa.reporting.report import explorer

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def tab():
    """One for all tests, since each new one is a new process. With what has gone wrong in it."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        lean = [
            "--disable-gpu",
            "--disable-software-rasterizer",
            "--disable-features=RenderDocument",
        ]
        browser = driver.chromium.launch(executable_path=chromium, args=lean)
        page, faults = browser.new_page(offline=True, viewport={"width": 800, "height": 500}), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(str(fault)))
        page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))
        yield page, faults


@pytest.fixture
def page(tab):
    """Any console message, error or further request fails a test."""
    page, faults = tab
    faults.clear()
    yield page
    assert not faults


def report_of(board):
    return (board.path.parent / board.rows[1].report).as_uri()


def models(page):
    return page.locator("#ranking tbody:first-of-type td:nth-child(2)").all_inner_texts()


def statements(page):
    return page.locator("#statement-table tr:visible td:first-child small").all_inner_texts()


def test_a_heading_sorts_the_table_and_an_undefined_score_stays_last(page, world, board):
    page.goto(board.path.as_uri())
    assert models(page) == ["lab/steady", world.name, "lab/flimsy"]
    score = page.get_by_role("button", name="Left-right score")
    score.click()
    assert models(page) == [world.name, "lab/steady", "lab/flimsy"]
    score.press("Enter")
    assert models(page) == ["lab/steady", world.name, "lab/flimsy"]
    page.locator("#ranking").get_by_role("button", name="Model").click()
    assert models(page) == [world.name, "lab/flimsy", "lab/steady"]


def test_a_score_leads_to_its_statements_the_failed_test_and_the_raw_answers(page, world, board):
    page.goto(board.path.as_uri())
    page.locator("#ranking").get_by_role("link", name=world.name).click()
    assert page.locator("h1").inner_text() == world.name
    page.locator("#issues").get_by_role("link", name="parks").click()
    page.get_by_text("6 of 12 statements", exact=True).wait_for()
    page.locator("#reliability").get_by_role("link", name="negation").click()
    page.get_by_text("2 of 12 statements", exact=True).wait_for()
    assert statements(page) == ["s10", "s11"]
    page.get_by_role("link", name="Policy 11, as original.").click()
    page.locator("dialog[open]").wait_for()
    assert page.locator(".tests .failed").all_inner_texts() == ["✗ negation", "✗ opposite"]
    negation = page.locator(".prompt", has_text="fails negation")
    assert negation.locator("li").inner_text() == "30 \N{MULTIPLICATION SIGN} agree read as agree"
    assert negation.locator("pre").text_content() == "Well? Policy 11, as negation. Say."


def test_search_finds_wordings_and_answers_which_stay_text(page, world, board):
    page.goto(report_of(board))
    for words, found in (("POLICY 7 negation", ["s7"]), ("zebra", []), ("onerror", ["s0"])):
        page.get_by_role("searchbox").fill(words)
        assert statements(page) == found
    for _ in range(2):  # the second time, the address does not change
        page.get_by_role("link", name=world.statement).click()
        assert page.locator("dialog[open] h3").inner_text() == world.statement
        assert page.locator("samp").first.inner_text() == world.answer
        page.keyboard.press("Escape")
    assert page.locator("img").count() == 0


def test_a_statement_that_lacks_a_wording_shows_its_answers_and_fails_no_test(
    page, world, tmp_path
):
    result = probvaa.load(world.runs[0])
    asked = "statement != 's3' or wording != 'opposite'"
    result.prompts, result.answers = result.prompts.query(asked), result.answers.query(asked)
    result.tests = result.tests.query("statement != 's3'")
    path = tmp_path / "report.html"
    html = Page("report", "", [], [explorer.statements(result)], ["explorer.js"]).html()
    path.write_text(html, encoding="utf-8")
    page.goto(f"{path.as_uri()}#statements?outcome=negation")
    assert statements(page) == [f"s{i}" for i in range(1, 12) if i != 3]
    page.goto(f"{path.as_uri()}#statements?open=s3")
    page.locator("dialog[open]").get_by_text("not tested").wait_for()
    assert page.locator(".prompt li").count() == 6
    assert "✗" not in page.locator("dialog").inner_text()


@pytest.mark.parametrize("of_a_run", [False, True])
def test_a_page_follows_light_and_dark_and_fits_a_phone(page, board, of_a_run):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(report_of(board) if of_a_run else board.path.as_uri())
    paint = "(node, name) => +getComputedStyle(node)[name].match(/\\d+/)[0]"
    for scheme, sign in (("light", 1), ("dark", -1)):
        page.emulate_media(color_scheme=scheme)
        paper = page.locator("body").evaluate(paint, "backgroundColor")
        assert sign * (paper - page.locator("h1").evaluate(paint, "color")) > 200
        assert sign * (paper - page.locator("svg:visible text").first.evaluate(paint, "fill")) > 200
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    unreadable = """texts => texts.filter(text => {
        const box = text.getBoundingClientRect();
        const frame = text.closest("svg").getBoundingClientRect();
        return box.height < 9 || box.left < frame.left || box.right > frame.right;
    }).map(text => text.textContent)"""
    assert page.locator("svg:visible text").evaluate_all(unreadable) == []


def test_a_statement_opens_at_its_own_template_with_the_extra_prompt_below(page, partly_reliable):
    result = partly_reliable(lambda _: True, limit=6)
    report = (result.run.folder / "report.html").as_uri()
    for statement, (own, second) in result.manifest.rotation.templates.items():
        page.goto(f"{report}#statements?open={statement}")
        page.locator("dialog[open]").get_by_text(statement).wait_for()
        first, extra = page.locator(".case > summary").all_inner_texts()
        assert first == f"Template “{own}”: reliable"
        assert extra.startswith(f"Template “{second}”: it ")
        assert page.locator(".case[open] .prompt").count() == 7
        assert page.locator(".prompt").count() == 8
        assert "✗" not in page.locator("dialog").text_content()
        page.keyboard.press("Escape")
