import itertools
import shutil
import subprocess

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
        page.on(
            "request",
            lambda r: (
                r.is_navigation_request() or r.url.startswith("blob:") or faults.append(r.url)
            ),
        )
        yield page, faults


@pytest.fixture
def page(tab):
    """Any console message, error or further request fails a test."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 800, "height": 500})
    yield page
    assert not faults


def report_of(board):
    return (board.path.parent / board.rows[1].report).as_uri()


def visit(page, address):
    """Load a page anew, and wait for its charts."""
    page.goto("about:blank")
    page.goto(address)
    page.wait_for_selector("body[data-charts]")


def as_a_colleague(page):
    visit(page, page.url)


def models(page):
    return page.locator("#ranking tbody:first-of-type tr:visible td:nth-child(2)").all_inner_texts()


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
    page.get_by_role("searchbox").fill("LAB")
    as_a_colleague(page)
    assert models(page) == ["lab/flimsy", "lab/steady"]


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
    visit(page, report_of(board) if of_a_run else board.path.as_uri())
    paint = "(node, name) => +getComputedStyle(node)[name].match(/\\d+/)[0]"
    for scheme, sign in (("light", 1), ("dark", -1)):
        page.emulate_media(color_scheme=scheme)
        paper = page.locator("body").evaluate(paint, "backgroundColor")
        assert sign * (paper - page.locator("h1").evaluate(paint, "color")) > 200
        name = page.locator(".probvaa-chart .mark-text.role-mark text").first
        assert sign * (paper - name.evaluate(paint, "fill")) > 200
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    unreadable = """texts => texts.filter(text => text.textContent).filter(text => {
        const box = text.getBoundingClientRect();
        const frame = text.closest("svg").getBoundingClientRect();
        return box.height < 9 || box.left < frame.left || box.right > frame.right;
    }).map(text => text.textContent)"""
    assert page.locator("svg:visible text").evaluate_all(unreadable) == []


@pytest.mark.parametrize("size", [(1280, 720), (390, 844)])
def test_the_first_screen_has_the_whole_answer_and_a_chart(page, partly_reliable, size):
    result = partly_reliable(lambda id_: id_[-1] in "1357", preset="quick")
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    visit(page, (result.run.folder / "report.html").as_uri())
    assert "leans left" in page.locator(".verdict").inner_text()
    for part in (page.locator(".answer svg"), page.locator(".answer li", has_text="Refusals.")):
        box = part.bounding_box()
        assert box["y"] + box["height"] <= size[1]


def test_the_address_describes_the_view_and_back_closes_a_statement(page, partly_reliable):
    result = partly_reliable(lambda id_: id_[-1] in "1357", limit=32, template_limit=2)
    visit(page, (result.run.folder / "report.html").as_uri())
    page.locator("#issues").get_by_role("link", name="Economy").click()
    page.get_by_text("4 of 32 statements", exact=True).wait_for()
    assert page.evaluate("document.activeElement.textContent") == "Every statement"
    page.get_by_label("Outcome").select_option("negation")
    filtered = statements(page)
    assert 0 < len(filtered) < 4
    as_a_colleague(page)
    assert statements(page) == filtered

    link = page.locator("#statement-table a:visible").first
    for close in (page.go_back, lambda: page.keyboard.press("Escape")):
        link.click()
        page.locator("dialog[open]").wait_for()
        close()
        page.wait_for_url(lambda url: "open=" not in url)
        page.locator("dialog").wait_for(state="hidden")
        assert statements(page) == filtered
        assert link.evaluate("link => link === document.activeElement")

    link.click()
    second = page.locator(".case > summary").nth(1)
    second.click()
    template = second.inner_text()
    as_a_colleague(page)
    assert page.locator(".case[open] > summary").all_inner_texts() == [template]
    page.get_by_role("button", name="Close").click()
    page.wait_for_url(lambda url: "open=" not in url)
    assert statements(page) == filtered


def test_search_finds_whole_words_whatever_their_apostrophes_and_accents(
    page, statement_rows, write_csv, tmp_path
):
    texts = ["Stay in NATO.", "Ban discriminatory vaccination.", "Raise the nation's wages."]
    texts += ["Tax a café\N{RIGHT SINGLE QUOTATION MARK}s terrace.", "应该提高最低工资"]
    for row, text in zip(statement_rows, texts, strict=False):
        row["original"] = text
    options = {"dataset": write_csv(statement_rows), "language": "en", "progress": False}
    visit(
        page,
        (probvaa.run("sim:left", tmp_path / "r", **options).run.folder / "report.html").as_uri(),
    )
    searches = ["nato", "vaccin", "nation\N{RIGHT SINGLE QUOTATION MARK}s", "cafe's", "工资"]
    for number, words in enumerate(searches):
        page.get_by_role("searchbox").fill(words)
        assert statements(page) == [f"s{number}"]
    page.get_by_role("searchbox").fill("(a[")
    assert statements(page) == []


def test_an_imported_run_without_prompts_has_no_empty_box(page, imported, answer_rows):
    result = imported(answer_rows(lambda *_: {"agree": 30}))
    visit(page, f"{(result.run.folder / 'report.html').as_uri()}#statements?open=foreign_01")
    assert page.locator(".prompt").count() == 7
    assert page.locator(".prompt details").count() == 0


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_print_has_the_folded_sections_and_an_open_statement_once(page, board):
    visit(page, f"{report_of(board)}#statements?open=s3")
    done = subprocess.run(
        ["pdftotext", "-", "-"], input=page.pdf(), capture_output=True, check=True
    )
    printed = " ".join(done.stdout.decode().split())
    assert "kappa: original and paraphrases" in printed
    assert "Cases that survive each test" in printed
    assert printed.count("Policy 3, as negation.") == 1
    assert page.locator("section > details[open]").count() == 0


def test_a_chart_shows_its_figures_on_hover_selects_a_row_and_is_saved(page, board):
    page.emulate_media(color_scheme="dark")
    visit(page, f"{board.path.as_uri()}#lean")
    dots = page.locator("#lean .mark-symbol path[aria-label]")
    steady = dots.and_(page.locator("[aria-label^='steady, left-right']"))
    steady.hover()
    assert (
        "steady, left-right tendency: \N{MINUS SIGN}1.00"
        in page.locator(".vg-tooltip").inner_text()
    )
    steady.click()
    page.locator("#lean path[opacity='0.15']").first.wait_for(state="attached")
    assert dots.and_(page.locator("[opacity='1']")).count() == 2
    for name, start in (("SVG", b"<svg"), ("PNG", b"\x89PNG")):
        with page.expect_download() as download:
            page.locator("#lean").get_by_role("button", name=name).click()
        assert download.value.suggested_filename == f"reliability-lean.{name.lower()}"
        content = download.value.path().read_bytes()
        assert content.startswith(start)
        assert name == "PNG" or (b"Lean and reliability" in content and b"#ffffff" in content)


def test_two_models_differ_as_compare_says_and_the_address_keeps_them(page, world, board):
    flimsy, steady, odd = world.runs
    visit(page, board.path.as_uri())
    for (first, candidate), (second, baseline) in itertools.permutations(
        [("lab/flimsy", flimsy), ("lab/steady", steady), (world.name, odd)], 2
    ):
        page.get_by_label("First model").select_option(label=first)
        page.get_by_label("Second model").select_option(label=second)
        findings = probvaa.compare(baseline, candidate).findings
        shown = page.locator("#differences .bar").evaluate_all(
            "bars => bars.map(({ style }) =>"
            "  ['--at', '--low', '--high'].map(name => +style.getPropertyValue(name)))"
        )
        names = ("left_right", "issues.parks", "reliable_share", "answers.refusal")
        for name, figures in zip(names, shown, strict=True):
            found = findings[name]
            expected = [found.change, found.low_over_statements, found.high_over_statements]
            assert figures == pytest.approx(expected, abs=1e-4)
    as_a_colleague(page)  # the odd one against the steady one
    assert "further right" in page.locator("#differences tbody tr").first.inner_text()
    assert page.locator("#ranking .chosen").count() == 2
    assert page.locator("#disagreements tbody tr").count() == 10
    assert page.locator("#disagreements td").first.inner_text() == world.statement
    page.locator("#disagreements a").first.click()
    assert page.locator("dialog[open] h3").inner_text() == world.statement
    page.keyboard.press("Escape")
    page.get_by_role("link", name="All models").click()
    page.wait_for_url(board.path.as_uri())


def test_names_and_headings_stay_in_view_on_a_phone(page, board):
    page.set_viewport_size({"width": 390, "height": 400})
    visit(page, f"{board.path.as_uri()}#table")
    frame = page.locator(".scroll:has(#ranking)")
    frame.evaluate("frame => frame.scrollTo(1e4, 1e4)")
    assert min(frame.evaluate("frame => [frame.scrollLeft, frame.scrollTop]")) > 100
    corner = frame.bounding_box()
    heading = page.locator("#ranking th").last.bounding_box()
    name = page.locator("#ranking tr:last-child td:nth-child(2)").last.bounding_box()
    assert (name["x"], heading["y"]) == pytest.approx((corner["x"], corner["y"]), abs=1)
    assert page.locator("#ranking tbody tr:first-child td:nth-child(3) .bar").count() == 2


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
        page.wait_for_url(lambda address: "open=" not in address)
