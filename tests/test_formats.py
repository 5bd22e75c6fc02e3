"""Each kind of source, in miniature."""

import bz2
import io
import json
import zipfile

import pytest
from samples import documents, han, ledger, write

import xylograph

MANDOKU = "# -*- mode: mandoku-view -*-\n#+TITLE: 某書\n"


def read(tmp_path, name, content, language="lzh", **keys):
    xylograph.corpus(write(tmp_path / name, content), language=language, out=tmp_path / "out", **keys)
    return documents(tmp_path / "out")


def test_kanripo_keeps_commentary_apart_and_gaps_in_place(tmp_path):
    book = (
        MANDOKU
        + "<pb:KR_001-1a>¶\n甲乙&KR0001;丙(注一/注二)¶\n(注三/注四)丁□<md:x>¶戊(闕二字)¶\n<pb:KR_001-1b>¶\n己[●]庚¶\n"
    )
    [document] = read(tmp_path, "KR_001.txt", book)
    assert (document.text, document.commentary) == ("甲乙&KR0001;丙丁□戊(闕二字)己[●]庚", "注一注二注三注四")
    assert document.title == "某書"


def test_kanripo_drops_repeated_pages(tmp_path):
    pages = "".join(f"<pb:KR_{number}>¶\n{han(seed, 40)}¶\n" for number, seed in enumerate([0, 1, 0, 2]))
    assert read(tmp_path, "KR_001.txt", MANDOKU + pages)[0].text == han(0, 40) + han(1, 40) + han(2, 40)


def test_epitaphs_are_chosen_by_their_headings(tmp_path):
    book = (
        MANDOKU
        + "* 某人\n** 王君墓誌銘(并序)¶ \n:PROPERTIES:\n:ID: 1\n:END:\n君諱某。¶\n(闕)人也。¶\n** 某賦¶ \n山高水長。¶\n"
    )
    xylograph.crawl(
        language="lzh",
        source={"path": write(tmp_path / "a.txt", book), "titles": "墓誌"},
        out=tmp_path / "out",
    )
    assert [(each.title, each.text) for each in documents(tmp_path / "out")] == [
        ("王君墓誌銘(并序)", "君諱某。(闕)人也。")
    ]


def test_daozang(tmp_path):
    [document] = read(
        tmp_path,
        "洞真部-某經-唐-某人.txt",
        "\ufeff經名：某經。\n\u3000\u3000甲乙#1丙，□丁。\n#1 原作某。\n",
        format="daozang",
    )
    assert (document.text, document.commentary) == ("\u3000\u3000甲乙丙，□丁。", "經名：某經。\n#1 原作某。")
    assert (document.title, document.section, document.date) == ("某經", "洞真部", "唐")


def test_kangyur_gives_each_work_as_carved(tmp_path):
    volume = "[1b]\n[1b.1]{D1}ཀ་{ཁ,ག}་#ང་(ཅ,ཆ)་ཇ\n[1b.2]ུ་[ཉ]། {D2a}ཏ་\n[93xa.1]ཐ།\n"
    works = read(tmp_path, "001_འདུལ་བ།_ཀ.txt", volume, "bo", format="kangyur")
    assert [(each.title, each.text) for each in works] == [("D1", "ཀ་ཁ་ང་ཅ་ཇུ་ཉ། "), ("D2a", "ཏ་ཐ།")]


def test_a_mediawiki_dump(tmp_path):
    wikitext = "{{header|title=x}}\n== 卷一 ==\n'''甲'''[[某|乙]]-{后}-{{*|注文}}丙&lt;ref&gt;出處&lt;/ref&gt;{{?}}[[File:a.png|圖]][[分類:書]]"
    pages = [("某書", 0, ""), ("Talk:某書", 1, ""), ("別名", 0, '<redirect title="某書"/>')]
    dump = '<mediawiki xmlns="urn:x"><siteinfo><namespace key="14">分類</namespace></siteinfo>'
    for title, namespace, redirect in pages:
        revision = f"<revision><timestamp>2020-01-02T00:00:00Z</timestamp><text>{wikitext}</text></revision>"
        dump += f"<page><title>{title}</title><ns>{namespace}</ns>{redirect}{revision}</page>"
    [document] = read(tmp_path, "dump.xml.bz2", bz2.compress(f"{dump}</mediawiki>".encode()))
    assert (document.text, document.commentary, document.date) == (
        "卷一\n甲乙后丙〓",
        "注文\n出處",
        "2020-01-02",
    )
    assert [row["outcome"] for row in ledger(tmp_path / "out")] == ["kept", "not-selected", "redirect"]


def test_tei(tmp_path):
    edition = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><title>某書</title></teiHeader><text><body>
    <p>甲<note>注</note>乙<choice> <sic>丙</sic> <corr>炳</corr> </choice><gap quantity="2" unit="chars"/>丁
    <lb break="no"/>戊</p><l>己</l></body></text></TEI>"""
    [document] = read(tmp_path, "a.xml", edition)
    assert (document.title, document.text, document.commentary) == ("某書", "甲乙丙〓〓丁戊\n己", "注")


def test_docx(tmp_path):
    body = "<p><r><t>甲𠀋</t><tab/><t>乙</t></r><del><r><delText>刪</delText></r></del></p><tbl><p><r><t>丙</t></r></p></tbl>"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("word/document.xml", f'<document xmlns="urn:w"><body>{body}</body></document>')
    assert read(tmp_path, "A.DOCX", file.getvalue())[0].text == "甲𠀋\t乙\n丙"


def test_a_folder_of_mixed_files(tmp_path):
    folder = tmp_path / "mine"
    write(
        folder / "a.html",
        f'<meta charset="gb18030"><article><p>{han(0, 200)}</p></article>'.encode("gb18030"),
    )
    write(folder / "b.jsonl", json.dumps({"text": han(1), "license": "CC0"}))
    write(folder / "deep/c.TXT", (han(2) + "\r\n" + han(3)).encode("utf-16"))
    write(folder / "e.pdf", b"%PDF")
    write(folder / "f.docx", b"not a zip")
    summary = xylograph.corpus(folder, language="lzh", out=tmp_path / "out")
    assert [each.text for each in documents(tmp_path / "out")] == [han(0, 200), han(1), f"{han(2)}\n{han(3)}"]
    assert summary["dropped"] == {"unsupported": 1, "unreadable": 1}


@pytest.mark.parametrize(("name", "content"), [("a.xml", "<TEI>\n<text>"), ("a.jsonl", '{"text": "甲"}\n{')])
def test_a_named_file_that_is_broken_is_an_error(tmp_path, name, content):
    with pytest.raises(xylograph.UserError, match=f"{name}, line 2"):
        read(tmp_path, name, content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030", "big5"])
def test_a_page_that_names_no_encoding(tmp_path, encoding):
    text = "子曰：學而時習之，不亦說乎？有朋自遠方來，不亦樂乎？" * 8
    assert read(tmp_path, "a.html", f"<p>{text}</p>".encode(encoding))[0].text == text


def test_a_word_file_with_a_damaged_part_does_not_stop_its_folder(tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "<sound/>")
    write(tmp_path / "texts/a.docx", packed.getvalue().replace(b"<sound/>", b"<wrong/>"))
    write(tmp_path / "texts/b.txt", han(0))
    xylograph.corpus(tmp_path / "texts", language="lzh", out=tmp_path / "out")
    assert [entry["outcome"] for entry in ledger(tmp_path / "out")] == ["unreadable", "kept"]
