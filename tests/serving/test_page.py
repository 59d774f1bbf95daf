import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


@pytest.fixture
def page(service):
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page, faults = browser.new_page(viewport={"width": 375, "height": 700}), []
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(str(service.client.base_url)) or faults.append(sent.url))
        page.goto(str(service.client.base_url))
        page.get_by_label("Model").select_option("extract")
        expect.set_options(timeout=60_000)
        yield page
        assert not faults


def test_html_stays_text_and_evidence_is_marked_after_emoji(page):
    said = "I will bring <b>cake</b> & <img src=x onerror=alert(1)> tomorrow."
    text = f"Ann: 👩‍👩‍👧😀 hello 🎉\nAnn: 🎉🎉\nBo: {said}"
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_label("Speaker").select_option("Bo")
    expect(page.locator("#summary")).to_contain_text(said)
    assert page.locator("mark").last.text_content() == said
    assert page.locator("#source").text_content() == text
    assert page.locator("#result img, #result b").count() == 0
    colours = page.locator(".spoken").evaluate_all("(all) => all.map((piece) => getComputedStyle(piece).color)")
    assert len(set(colours)) == 2
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_it_works_by_keyboard_and_shows_waiting_and_errors(page):
    page.get_by_role("button", name="a news item").press("Enter")
    expect(page.locator("#status")).to_contain_text("words in")
    held = []
    page.route("**/v1/summarize", lambda route: held.append(route))
    page.get_by_role("slider").press("ArrowLeft")
    expect(page.locator("#status")).to_have_text("Summarizing…")
    while not held:
        page.wait_for_timeout(20)
    assert held[0].request.post_data_json["words"] == 20
    held[0].continue_()
    expect(page.locator("#status")).to_contain_text(re.compile("words in|No whole sentence"))
    page.get_by_label("Text", exact=True).fill("...")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("no words")


def test_a_dropped_file_fills_the_text(page):
    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["Ann: Lunch?\\nBo: Yes."], "chat.txt"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }""")
    expect(page.get_by_label("Speaker").locator("option")).to_have_text(["Everyone", "Ann", "Bo"])
