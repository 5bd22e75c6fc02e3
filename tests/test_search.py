import json
import random
import re

import pandas as pd
import pytest
from editions import tei
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from samples import han, run_here, tibetan, write

import xylograph
from xylograph import UserError
from xylograph.retrieval.concordance import Concordance
from xylograph.retrieval.settings import SearchSettings

BOOKS = {"a.txt": f"𠀋{han(1)}學而時習之，\n不亦說乎？{han(2)}", "b.txt": f"{han(3)}学而时习之不亦说乎"}


@pytest.fixture
def corpus(tmp_path):
    for name, text in BOOKS.items():
        write(tmp_path / "texts" / name, text)
    xylograph.corpus(tmp_path / "texts", language="lzh", out=tmp_path / "corpus")
    return tmp_path / "corpus"


def test_a_phrase_matches_across_variants_and_punctuation_and_comes_back_as_written(corpus):
    hits = list(map(json.loads, run_here("search", corpus, "習之不亦")[1].splitlines()))
    assert [(hit["id"], hit["text"]) for hit in hits] == [
        ("texts/a.txt", "習之，\n不亦"),
        ("texts/b.txt", "习之不亦"),
    ]
    for hit, text in zip(hits, BOOKS.values(), strict=True):
        assert text[hit["start"] : hit["end"]] == hit["text"]
        assert hit["before"] + hit["text"] + hit["after"] in text
    assert xylograph.search(corpus, "乎" + han(3)[:2])["total"] == 0
    assert xylograph.search(corpus, "學", top=1, skip=1)["hits"][0]["text"] == "学"


def test_a_corpus_past_the_limit_is_refused_before_any_indexing(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("XYLOGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("xylograph.retrieval.index.MAX_CHARACTERS", len("".join(BOOKS.values())) - 1)
    monkeypatch.delattr("xylograph.retrieval.concordance.write_index")
    with pytest.raises(UserError, match="Divide the corpus"):
        xylograph.search(corpus, "學")
    assert {path.name for path in tmp_path.glob("cache/search/*/*")} <= {"lock"}


@pytest.fixture(scope="module")
def small_alphabet(tmp_path_factory):
    rng = random.Random(0)
    texts = ["".join(rng.choices("天地人", k=80)) for _ in range(5)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XYLOGRAPH_CACHE", str(folder := tmp_path_factory.mktemp("alphabet")))
        return texts, Concordance(write(folder / "a.txt", "\n\n".join(texts)))


@given(query=st.text("天地人鬼", min_size=1, max_size=7))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_every_occurrence_is_found_in_order(small_alphabet, query):
    texts, concordance = small_alphabet
    expected = [at for text in texts for at in range(len(text)) if text.startswith(query, at)]
    assert [hit["start"] for hit in concordance.search(query, SearchSettings(top=1000))["hits"]] == expected


def test_a_changed_sentence_finds_its_source(tmp_path):
    texts = [han(seed, 500) for seed in range(40)]
    file, sentence = write(tmp_path / "a.txt", "\n\n".join(texts)), texts[7][100:120]
    changed = "鬼" + sentence[1:5] + sentence[6:10] + "鬼鬼" + sentence[10:15] + "鬼" + sentence[16:]
    [best, *_] = xylograph.search(file, changed, similar=True)["hits"]
    assert (best["text"], best["similarity"]) == (sentence, pytest.approx(34 / 41, abs=1e-3))


def test_tibetan_matches_whole_syllables_and_a_changed_file_is_indexed_again(tmp_path):
    file = write(tmp_path / "a.txt", f"{tibetan(0)} ལུང༌བསྟན། ལུངས་བསྟན་")
    assert [hit["text"] for hit in xylograph.search(file, "ལུང བསྟན")["hits"]] == ["ལུང༌བསྟན"]
    assert xylograph.search(write(file, tibetan(0)), "ལུང བསྟན")["total"] == 0


@pytest.mark.parametrize(
    ("query", "message"), [("，。", "no letters"), ("天" * 501, "Shorten")], ids=["marks", "long"]
)
def test_a_query_that_cannot_be_searched(corpus, query, message):
    with pytest.raises(UserError, match=message):
        xylograph.search(corpus, query)


@pytest.mark.parametrize("text", ["བཀྲ་ཤིས། །བདེ་ལེགས། །", "༄༅།།བཀྲ་ཤིས།བདེ་ལེགས།"])
@pytest.mark.parametrize("query", ["བཀྲ་ཤིས", "བདེ་ལེགས", "བདེ"])
def test_a_hit_leaves_out_what_a_shad_joins_to_it(tmp_path, text, query):
    [hit] = xylograph.search(write(tmp_path / "a.txt", text), query, language="bo")["hits"]
    assert (hit["text"], hit["start"]) == (query, text.index(query))


def counts(found):
    return {form["text"]: form["count"] for form in found["forms"]}


@pytest.mark.parametrize("forms", [("五岳", "五嶽"), ("昆仑", "崑崙"), ("云笈七签", "雲笈七籤")])
def test_any_form_finds_all_and_is_counted_apart(tmp_path, forms):
    rare, common = forms
    file = write(tmp_path / "a.txt", f"登{common}而望{rare}，又見{common}")
    for form in forms:
        found = xylograph.search(file, form)
        assert (found["total"], list(counts(found).items())) == (3, [(common, 2), (rare, 1)])
    exact = xylograph.search(file, rare, exact=True)
    assert (counts(exact), [hit["text"] for hit in exact["hits"]]) == ({rare: 1}, [rare])


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("只隻", "子"),
        ("煙烟", "完"),
        ("關关関", "寡"),
        ("於于", "虧亏"),
        ("肆", "四"),
        ("簡简", "耕"),
        ("曆历", "厲厉"),
    ],
)
def test_another_word_that_a_dictionary_links_is_not_counted(tmp_path, own, other):
    file = write(tmp_path / "a.txt", f"天{own}地{other}人")
    for forms in (own, other):
        for form in forms:
            assert counts(xylograph.search(file, form)) == dict.fromkeys(forms, 1)


def test_a_tibetan_word_is_found_with_its_affixes_and_from_wylie(tmp_path):
    written = ["སློབ་གྲྭ", "སློབ་གྲྭའི", "སློབ་གྲྭར", "སློབ་གྲྭས", "སློབ་གྲྭ-འི", "སློབ་གྲྭ འི"]
    file = write(tmp_path / "a.txt", "་ཀ། ".join([*written, "སློབ་གྲྭང", "ལག་ལགས", "ནམ་མཁར", "ཧཱུྃ་ཧཱུཾ"]))
    for query in ("སློབ་གྲྭ་", "slob grwa"):
        assert [hit["text"] for hit in xylograph.search(file, query)["hits"]] == written
    assert counts(xylograph.search(file, "སློབ་གྲྭའི")) == {"སློབ་གྲྭའི": 3}
    assert xylograph.search(file, "སློབ་གྲྭ", exact=True)["total"] == 1
    assert [xylograph.search(file, query)["total"] for query in ("ལག", "ནམ་མཁའ", "ཧཱུྃ", "ཧཱུཾ")] == [1, 1, 2, 2]
    assert [xylograph.search(file, query)["other_script"] for query in ("學校", "ཁ་ཁ")] == [True, False]


@pytest.mark.parametrize(
    ("text", "query", "hit"),
    [
        ("山高[3b]水長<pb:X_001-4a>¶\n雲深處", "高水長雲", "高[3b]水長<pb:X_001-4a>¶\n雲"),
        ("བཀྲ་ཤི[12a.3]ས་བདེ་ལེགས", "བཀྲ་ཤིས", "བཀྲ་ཤི[12a.3]ས"),
    ],
)
def test_page_marks_do_not_matter(tmp_path, text, query, hit):
    file = write(tmp_path / "a.txt", text)
    assert [each["text"] for each in xylograph.search(file, query)["hits"]] == [hit]


def test_context_has_whole_syllables(tmp_path):
    text = tibetan(3, 300)
    syllables = re.findall("[^་། ]+", text)
    concordance = Concordance(write(tmp_path / "a.txt", text))
    for query in syllables[::7]:
        for hit in concordance.search(query, SearchSettings())["hits"]:
            assert set(re.findall("[^་། ]+", hit["before"] + hit["text"] + hit["after"])) <= set(syllables)
            assert 25 < max(len(hit["before"]), len(hit["after"])) <= 40


def test_similar_sentences_page_through_one_list(tmp_path):
    sentence = han(0, 10)
    texts = [han(seed) + sentence[: 5 + seed % 5] + han(-seed) for seed in range(1, 46)]
    concordance = Concordance(write(tmp_path / "a.txt", "\n\n".join(texts)))
    pages = [concordance.search(sentence, SearchSettings(similar=True, skip=skip)) for skip in (0, 20, 40)]
    assert [(page["total"], len(page["hits"])) for page in pages] == [(45, 20), (45, 20), (45, 5)]
    assert len({hit["id"] for page in pages for hit in page["hits"]}) == 45


def test_all_results_go_to_a_spreadsheet_as_text(tmp_path):
    file, out = write(tmp_path / "a.txt", "\n\n".join(["=1+1天地"] * 30)), tmp_path / "hits.xlsx"
    assert len(xylograph.search(file, "天", language="lzh", top=2, out=out)["hits"]) == 2
    header, *rows = load_workbook(out).active.rows
    assert [cell.value for cell in header[:3]] == ["before", "text", "after"]
    assert [(row[0].value, row[0].data_type) for row in rows] == [("=1+1", "s")] * 30
    with pytest.raises(UserError, match="exists"):
        xylograph.search(file, "天", language="lzh", out=out)


def test_an_edition_is_searched_without_its_markup(tmp_path):
    body = "<p>山高<pb n='2a'/>水<note>注文在此</note>長</p>"
    write(
        tmp_path / "books/a.xml",
        f"<TEI xmlns='http://www.tei-c.org/ns/1.0'><text><body>{body}</body></text></TEI>",
    )
    write(tmp_path / "books/b.txt", "白雲\n\n山高水長")
    found = xylograph.search(tmp_path / "books", "山高水長")["hits"]
    assert [(hit["id"].rpartition("/")[2], hit["text"]) for hit in found] == [
        ("a.xml", "山高水長"),
        ("b.txt:3", "山高水長"),
    ]
    assert [hit["part"] for hit in xylograph.search(tmp_path / "books/a.xml", "注文")["hits"]] == [
        "commentary"
    ]


def test_several_files_are_searched_as_one(tmp_path):
    files = [write(tmp_path / name / "a.xml", tei(f"<p>天<lb/>下{han(name)}</p>")) for name in "xy"]
    hits = map(json.loads, run_here("search", *files, "天下")[1].splitlines())
    assert [hit["id"] for hit in hits] == list(map(str, files))
    assert xylograph.search(files[0], "天下")["total"] == 1
    assert "Put quotes around" in run_here("search", files[0], "天", "下")[2]


@pytest.mark.parametrize("kind", ["frame", "excel", "parquet"])
def test_a_named_column_of_a_table_is_searched(tmp_path, kind):
    table = pd.DataFrame({"old": ["天下為公" + han(1)] * 2, "new": ["天下為公" + han(2), han(3)]})
    if kind != "frame":
        path = tmp_path / {"excel": "a.xlsx", "parquet": "a.parquet"}[kind]
        getattr(table, f"to_{kind}")(path, index=False)
        table = path
    assert [xylograph.search(table, "為公", text_column=name)["total"] for name in ("old", "new")] == [2, 1]
