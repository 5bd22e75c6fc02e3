"""The five pages in a real browser."""

import pytest
import toy
from playwright.sync_api import expect
from samples import labelled

expect.set_options(timeout=30_000)


@pytest.fixture
def page(browser, workbench):
    context = browser.new_context(base_url=workbench.url, permissions=["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    yield page
    context.close()
    assert faults == []


def read(page, text, *models):
    page.goto("/read/")
    page.locator("#models input:checked").evaluate("box => box.checked = false")
    for model in models:
        page.check(f"[value='runs/{model}']")
    page.fill("#text", text)
    page.click("#form button")
    expect(page.locator("#result")).to_be_visible()


def notes(page, selector):
    return page.locator(selector).evaluate_all("nodes => nodes.map(node => node.dataset.text)")


def correct(page, workbench, model, text):
    """Opens the passage, and returns a function that waits for what is stored of it to be as given."""
    client = workbench.client()
    [passage] = client.passages(f"runs/{model}", text)
    page.goto(f"/correct/?run=runs/{model}")
    page.locator(".queued", has_text=text).click()

    def stored_after(act):
        with page.expect_response(lambda response: response.request.method == "POST"):
            act()
        expect(page.locator("#saved")).to_have_text("Saved")
        found = client.get(f"passages/{passage['id']}").json()
        return found.get("label") or " ".join(f"{word}/{label}" for word, label in toy.found(found))

    return stored_after


def test_read_marks_a_name_after_an_astral_character_and_keeps_the_text(page):
    text = "𠀋父問齊國也<b>孔子見禮乎"
    read(page, text, "punctuate", "pos", "ner")
    assert page.locator(".line").text_content() == text
    assert page.locator("#lines .entity").all_text_contents()[:2] == ["𠀋父", "齊國"]
    assert notes(page, ".note.pos")[:3] == ["nr", "v", "ns"] and notes(page, ".note.mark")[-1] == "？"
    page.click("#copy")
    page.wait_for_timeout(300)
    assert page.evaluate("navigator.clipboard.readText()").startswith("[𠀋父/nr]nr 問/v ")
    page.get_by_text("Correct the names").click()
    expect(page.locator(".queued", has_text=text)).to_be_visible()


def test_read_gives_a_class_and_readings_for_a_gap(page):
    label, text = labelled("page", 1)[0]
    read(page, f"□་{text}", "topics", "encoder")
    expect(page.locator(".verdict")).to_contain_text(label)
    assert page.locator(".gap").text_content() == "□" and notes(page, ".readings")[0].count("?") == 3


def test_a_name_is_marked_by_mouse_after_an_astral_character(page, workbench):
    stored_after = correct(page, workbench, "ner", "𠀋父見𬜬仁義也。")
    page.click("[data-cell='4']")
    page.click("[data-cell='5']", modifiers=["Shift"])
    assert page.locator(".selected").all_text_contents() == ["仁", "義"]
    assert stored_after(page.locator("#labels button", has_text="ns").click).endswith("仁義/ns")
    assert "".join(page.locator(".person").all_text_contents()) == "仁義"
    assert "仁義" not in stored_after(page.locator("#undo").click)


def test_boundaries_tags_and_marks_by_keyboard(page, workbench):
    def keys(*names):
        return lambda: [page.keyboard.press(name) for name in names]

    stored_after = correct(page, workbench, "pos", "𠀋父征伐百姓乎？")
    assert stored_after(keys("ArrowRight", "ArrowRight", "Space")).startswith("𠀋父/nr 征/v 伐/v 百姓/n")
    assert stored_after(keys("ArrowRight", "]")).startswith("𠀋父/nr 征/v 伐百/v 姓/n")
    assert stored_after(keys("1")).startswith("𠀋父/nr 征/v 伐百/d 姓/n")
    stored_after(keys("Control+z"))
    assert stored_after(keys("Control+z")).startswith("𠀋父/nr 征/v 伐/v 百姓/n")
    stored_after = correct(page, workbench, "punctuate", "孟軻知禮而顏回學書也")
    assert stored_after(keys("?")) == "孟/？ 軻知禮而/， 顏回學書也/。"
    assert stored_after(keys("ArrowRight", "Delete")) == "孟/？ 軻知禮而顏回學書也/。"


def test_confirming_and_retraining_show_the_scores_before_and_after(page, workbench):
    label, text = labelled("confirm", 1)[0]
    stored_after = correct(page, workbench, "topics", text)
    other = "sport" if label != "sport" else "health"
    assert stored_after(page.locator("#labels button", has_text=other).click) == other
    page.keyboard.press("Enter")
    expect(page.locator(".queued", has_text=text)).to_contain_text("confirmed")
    page.click("#retrain")
    expect(page.locator("#retraining")).to_contain_text("F1 on 36 held-out items: 100.0% before")


def test_search_shows_the_source_and_markup_as_text(page):
    page.goto("/search/")
    expect(page.locator("#run option")).to_have_count(1)
    page.fill("#query", "不亦说乎")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text("不亦說乎")
    expect(page.locator(".hit")).to_contain_text("<img src=x onerror=alert(1)>")
    expect(page.locator(".hit .aside")).to_contain_text("texts/analects.txt · CC0")
    page.check("#similar")
    page.fill("#query", "學而常習之不亦樂乎")
    page.keyboard.press("Enter")
    expect(page.locator("mark").first).to_have_text("學而時習之，不亦說乎")


def test_translate_marks_each_answer_as_what_it_is(page):
    page.goto("/translate/")
    expect(page.locator("#run option")).to_have_count(1)
    page.fill(
        "#text",
        toy.text_of(toy.sentences("lzh", "book 0", 1)[0])
        + "孔子皆問書而，顏回未嘗見仁義而，孟軻不學曲阜乎？",
    )
    page.click("#form button")
    expect(page.locator(".lead .badge")).to_have_text(["Attested translation", "Machine draft: check it"])
    expect(page.locator("p.attested").first).to_contain_text("book-0, chapter, line 1")
    expect(page.locator(".word", has_text="問").last).to_contain_text("请教")


def test_runs_in_chinese_lead_to_documents_and_reports(page):
    page.goto("/runs/")
    page.get_by_role("button", name="中文").click()
    expect(page.locator("nav a").first).to_have_text("阅读")
    page.get_by_role("button", name="runs/corpus").click()
    page.click(".document summary")
    expect(page.locator(".document .text")).to_contain_text("學而時習之")
    page.locator("tr", has=page.get_by_role("button", name="runs/topics", exact=True)).get_by_text(
        "报告"
    ).click()
    expect(page.locator("h1")).to_have_text("Classifiers for Tibetan")
