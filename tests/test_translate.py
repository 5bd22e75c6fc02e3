import json
import shutil

import pytest
import sacrebleu
import toy
from hypothesis import given
from hypothesis import strategies as st
from samples import LZH, han, run, write, write_rows

import xylograph
from xylograph import UserError
from xylograph.text.sentences import sentence_edges
from xylograph.translation.config import ParallelSettings
from xylograph.translation.drafter import own_tokens
from xylograph.translation.lexicon import Lexicon, source_units, target_tokens
from xylograph.translation.parallel import read_pairs


def test_the_network_beats_both_baselines_on_a_held_out_book(translator):
    metrics = json.loads((translator / "metrics.json").read_text())
    books, systems = metrics["books"], metrics["test"]["systems"]
    assert (len(books["train"]), len({*books["train"], *books["dev"], *books["test"]})) == (4, 6)
    assert (metrics["model"], metrics["trusted"]) == ("seq2seq", True)
    assert systems["seq2seq"]["chrf"] > 0.9 > systems["nearest"]["chrf"]
    records = [json.loads(line) for line in (translator / "predictions.jsonl").read_text().splitlines()]
    copied = sacrebleu.corpus_chrf([each["text"] for each in records], [[each["gold"] for each in records]])
    assert systems["copy"]["chrf"] == pytest.approx(copied.score / 100)


def test_each_answer_says_what_it_is(translator, tmp_path):
    known = toy.sentences("lzh", "book 0", 60)[2]
    new = "孔子皆問書而，顏回未嘗見仁義而，孟軻不學曲阜乎？"
    copy = shutil.copytree(translator / "model", tmp_path / "copy")
    status, output, _ = run("translate", copy, stdin=f"{toy.text_of(known)}{new}\n\n".encode())
    paragraph, blank = map(json.loads, output.splitlines())
    first, second = paragraph["sentences"]
    assert (status, blank["translation"], paragraph["translation"]["kind"]) == (0, None, "draft")
    assert first["lead"] == {"kind": "attested", "text": toy.translated(known)}
    assert (first["attested"][0]["book"], first["attested"][0]["place"]) == ("book-0", "chapter, line 3")
    assert second["lead"] == {
        "kind": "draft",
        "text": "孔子全都请教典籍然后，顏回未嘗看到仁義然后，孟軻不研究曲阜吗？",
    }
    assert (second["words"][3]["text"], second["words"][3]["glosses"][0]["text"]) == ("問", "请教")


def test_a_weak_network_never_leads(tmp_path):
    rows = [
        (han(seed, 8) + "。", " ".join(f"w{ord(sign) % 50}" for sign in han(-seed, 6)))
        for seed in range(1, 81)
    ]
    metrics = xylograph.translate(
        language="lzh",
        target="en",
        parallel=write_rows(tmp_path / "a.tsv", rows),
        epochs=1,
        out=tmp_path / "out",
    )
    assert not metrics["trusted"] and "too few books" in metrics["notes"][0]
    near, exact = xylograph.load_translator(tmp_path / "out").translate(["鬼" + rows[0][0][1:], rows[0][0]])
    assert (near["translation"], near["sentences"][0]["attested"][0]["target"]) == (None, rows[0][1])
    assert exact["translation"] == {"kind": "attested", "text": rows[0][1]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "天也\tHeaven, it is\r\n\r\n地也\tEarth\r\n"),
        ("a.csv", 'My edition\nno,Translation,Original\n1,"Heaven, it is",天也\n2,Earth,地也\n'),
        ("a.csv", "1;Heaven, it is;天也\n2;Earth;地也\n"),
        (
            "a.json",
            json.dumps(
                {
                    "source": "a site",
                    "chapters": [
                        {"passages": [{"zh": "天也", "en": "Heaven, it is"}, {"zh": "地也", "en": "Earth"}]}
                    ],
                }
            ),
        ),
    ],
)
def test_tables_of_translations(tmp_path, name, content):
    pairs, _ = read_pairs(str(write(tmp_path / name, content)), ParallelSettings(), LZH)
    assert [pair[:3] for pair in pairs] == [("天也", "Heaven, it is", "a"), ("地也", "Earth", "a")]


def test_files_that_do_not_line_up_are_refused(tmp_path):
    write(tmp_path / "book/source.txt", "天\n地\n")
    write(tmp_path / "book/target.txt", "Heaven\n")
    with pytest.raises(UserError, match=r"book/source\.txt has 2 lines"):
        read_pairs(str(tmp_path), ParallelSettings(), LZH)


@given(st.text("天𠀋。？」 a\n"))
def test_sentences_are_the_whole_text(text):
    assert "".join(text[start:end] for start, end in sentence_edges(text, LZH)) == text


def test_tokens_of_a_translation_join_up_again():
    text = 'He said, "It is 2 li." 他说：好。'
    assert "".join(target_tokens(text)).strip() == text.replace(" 他", "他")


def test_an_attested_translation_comes_back_as_written(tmp_path):
    rows = [(han(seed, 8) + "。", f"The Way 道 is {seed}, 공자 께서.") for seed in range(40)]
    pairs = write(tmp_path / "pairs.tsv", "".join("\t".join(row) + "\n" for row in rows))
    xylograph.translate(language="lzh", target="en", parallel=pairs, epochs=1, out=tmp_path / "out")
    [answer] = xylograph.load_translator(tmp_path / "out").translate([rows[0][0] + rows[1][0]])
    assert answer["translation"] == {"kind": "attested", "text": f"{rows[0][1]} {rows[1][1]}"}
    assert "".join(target_tokens("공자 께서")).strip() == "공자 께서"


def test_a_copied_character_is_simplified_and_stays_the_same_word():
    lexicon = Lexicon.of([source_units("肆寡煙關", LZH)] * 2, ["四四完完关关肆寡烟"] * 2)
    copies = own_tokens(lexicon, LZH)[lexicon.unit_ids(source_units("肆寡煙關", LZH))]
    assert "".join(lexicon.tokens[token] for token in copies) == "肆寡烟关"
