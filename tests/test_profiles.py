"""The shipped profiles beyond Tibetan and Chinese, and drafts of new ones. All text here is made up."""

import random
import unicodedata

import pytest
import toy
from editions import tei
from samples import han, run, tibetan, write, write_rows

import xylograph
from xylograph import UserError
from xylograph.data.corpus import Corpus
from xylograph.labelling.units import AnnotationConventions, PreTokenizer
from xylograph.text.foreign import fitting_script
from xylograph.text.overlap import occur_in
from xylograph.text.profile import load_profile
from xylograph.text.script import Script
from xylograph.tokenization.vocabulary import TextEncoder, count_units, unit_tokenizer


def letters(first, last):
    return [letter for letter in map(chr, range(first, last + 1)) if unicodedata.category(letter)[0] == "L"]


def made_up(alphabet, gap=" ", marks=",.", vowels=("",), sizes=(2, 9), lines=60):
    rng = random.Random(0)
    words = [
        "".join(rng.choice(alphabet) + rng.choice(vowels) for _ in range(rng.randrange(*sizes)))
        for _ in range(90)
    ]
    clauses = (gap.join(rng.choices(words, k=6)) for _ in range(2 * lines))
    return "".join(
        f"{next(clauses)}{marks[0]}{gap and ' '}{next(clauses)}{marks[-1]}\n" for _ in range(lines)
    )


UYGHUR = made_up("ابپتجچخدرزسشغفقكگڭلمنھوۇۆۈۋېىيەئ", marks="،.")
MONGOLIAN = made_up(letters(0x1820, 0x1842), marks="᠂᠃")
SHIPPED = {
    "ug": UYGHUR,
    "dz": "\n".join(map(tibetan, range(20))),
    "mn": MONGOLIAN,
    "mnc": made_up(letters(0x185D, 0x1877), marks="᠈᠉") + made_up("abcdeghijklmnoprstušūwy"),
    "ii": made_up(letters(0xA000, 0xA48C), gap="", marks="，。"),
}


def script_of(language):
    return Script(load_profile(str(language)))


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("ug", "ئۇيغۇر", "\ufe8b\ufbd8\ufef3\ufed0\ufbd8\ufead"),
        ("ug", "كىتاب", "\u06a9ى\u0640تا\u200cب\u200f"),
        ("mn", "ᠬᠠᠷᠠ", "ᠬᠠ\u180bᠷ\u180eᠠ"),
        ("mn", "ᠨᠣᠮ ᠤᠨ", "ᠨᠣᠮ\u202fᠤᠨ\u200d"),
        ("mnc", "šūn k'o", "S\u030cU\u0304n k\u2019o"),
        ("dz", "རྫོང་ཁ", "རྫོ\u0f35ང༌ཁ"),
    ],
)
def test_equal_spellings_are_equal_to_tokenizers_and_labellers(language, one, other):
    script = script_of(language)
    tokenizer = unit_tokenizer(count_units([SHIPPED[language]], script), script)
    assert tokenizer.encode(one).ids == tokenizer.encode(other).ids
    pre_tokenizer = PreTokenizer(script, AnnotationConventions())
    assert pre_tokenizer.cut(one).keys == pre_tokenizer.cut(other).keys


@pytest.mark.parametrize("language", SHIPPED)
def test_a_tokenizer_needs_no_unknown_and_is_the_same_each_time(language):
    script, text = script_of(language), SHIPPED[language] + " Zoë 𐤀 42"
    first, second = (unit_tokenizer(count_units([text], script), script) for _ in range(2))
    ids = first.encode(text, add_special_tokens=False).ids
    assert first.to_str() == second.to_str()
    assert ids == TextEncoder(first, script)(text).tolist()
    assert first.token_to_id("[UNK]") not in ids and len(ids) < 3 * len(script.units(text))


def test_a_mongolian_suffix_stays_with_its_tagged_word(tmp_path):
    words = [("ᠨᠣᠮ\u202fᠤᠨ", "n"), ("ᠬᠠᠷ\u180eᠠ", "a"), ("ᠢᠷᠡ\u180bᠪᠡ", "v")]
    train = write(
        tmp_path / "train.txt", toy.tagged(random.Random(seed).choices(words, k=4) for seed in range(40))
    )
    xylograph.label(language="mn", task="pos", train=train, model="crf", out=tmp_path / "out")
    assert toy.found(xylograph.load(tmp_path / "out").predict(" ".join(word for word, _ in words))) == words


def test_latin_tags_do_not_decide_the_script():
    assert fitting_script("子/NOUN 曰/VERB", "gold").profile.code == "lzh"
    assert fitting_script(UYGHUR, "gold").profile.code == "ug"
    with pytest.raises(UserError, match="Give --language"):
        fitting_script("слово/NOUN", "gold")


@pytest.mark.parametrize(
    ("language", "style"), [("ug", ["rtl", "horizontal-tb"]), ("mn", ["ltr", "vertical-lr"])]
)
def test_reports_show_the_script_its_own_way(tmp_path, browser, language, style):
    rows = [("ab"[number % 2], line) for number, line in enumerate(SHIPPED[language].splitlines())]
    xylograph.classify(
        language=language, train=write_rows(tmp_path / "a.tsv", rows), model="linear", out=tmp_path / "out"
    )
    page = browser.new_page()
    page.goto((tmp_path / "out/report.html").as_uri())
    found = page.locator(".text").first.evaluate(
        "cell => { const s = getComputedStyle(cell); return [s.direction, s.writingMode] }"
    )
    assert found == style


DRAFTS = {
    "Tibetan": (
        "\n".join(map(tibetan, range(9))),
        {"unit": "syllable", "separators": "་༌", "sentence_marks": "།"},
    ),
    "Han": (
        "".join(f"{han(n, 5)}，{han(-n, 6)}。" for n in range(30)),
        {"unit": "character", "separators": "", "sentence_marks": "。"},
    ),
    "Arabic": (UYGHUR, {"unit": "word", "direction": "rtl", "sentence_marks": "."}),
    "Mongolian": (MONGOLIAN, {"unit": "word", "direction": "vertical-lr", "sentence_marks": "᠃"}),
    "Devanagari": (
        made_up(letters(0x915, 0x939), marks=",।", vowels=["", "ा", "ि", "्"]),
        {"unit": "word", "sentence_marks": "।"},
    ),
    "Khmer": (
        made_up(letters(0x1780, 0x17A2), "", " ។", ["", "ា", "ុ"]),
        {"unit": "character", "sentence_marks": "។"},
    ),
    "Javanese": (
        made_up(letters(0xA98F, 0xA9B2), "", "꧈꧉", ["", "ꦶ"]),
        {"unit": "character", "sentence_marks": "꧈꧉"},
    ),
    "Ethiopic": (
        made_up(letters(0x1200, 0x1340), "፡", "፣።", sizes=(3, 9)),
        {"unit": "word", "separators": "፡", "sentence_marks": "።"},
    ),
    "Adlam": (
        made_up(letters(0x1E900, 0x1E943), vowels=["", "\U0001e944"]),
        {"unit": "word", "direction": "rtl"},
    ),
    "Tangut": (made_up(letters(0x17000, 0x17400), "", "，。"), {"unit": "character", "direction": "ltr"}),
    "Cyrillic": (
        made_up(letters(0x410, 0x44F), vowels=["", "", "\u0301"]),
        {"unit": "word", "punctuation": ",."},
    ),
}


@pytest.mark.parametrize("name", DRAFTS)
def test_a_draft_reads_its_sample(tmp_path, name):
    text, expected = DRAFTS[name]
    sample = write(tmp_path / "sample.txt", f"Source: a scan\r\n{text}".encode("utf-16"))
    guessed = xylograph.profile(sample, out=tmp_path / "new.toml")
    assert guessed.items() >= {"name": name, **expected}.items()
    script = script_of(tmp_path / "new.toml")
    strays = {unit for unit in script.units(text) if not script.is_word(unit)}
    assert all(unicodedata.category(unit) == "Po" for unit in strays)
    assert (
        xylograph.tokenize(language=tmp_path / "new.toml", corpus=sample, out=tmp_path / "tok")[
            "unknown_tokens"
        ]
        == 0
    )


def test_a_draft_overwrites_nothing_and_needs_some_text(tmp_path):
    sample, mine = write(tmp_path / "a.txt", UYGHUR), write(tmp_path / "mine.toml", "# mine")
    for arguments, message in [
        ((sample, "--out", mine), "exists"),
        ((mine, "--out", tmp_path / "b.toml"), "too few"),
    ]:
        status, _, errors = run("profile", *arguments)
        assert (status, errors.count("\n"), message in errors) == (2, 1, True)
    assert mine.read_text() == "# mine"


def test_a_draft_takes_no_markup_for_the_script(tmp_path):
    body = "".join(f'<p rend="indented paragraph">{han(seed, 4)}。</p>' for seed in range(30))
    draft = xylograph.profile(write(tmp_path / "a.xml", tei(body)), out=tmp_path / "a.toml")
    assert (draft["name"], draft["punctuation"]) == ("Han", "。")


def test_common_words_of_an_unspaced_alphabet_make_neither_a_leak_nor_a_copy(tmp_path):
    rng, thai = random.Random(0), letters(0x0E01, 0x0E2E)
    words = ["".join(rng.choices(thai, k=7)) for _ in range(40)]
    *others, held = ("".join(rng.choices(words, k=300)) for _ in range(4))
    profile = tmp_path / "thai.toml"
    xylograph.profile(write(tmp_path / "texts/all.txt", "\n\n".join(others)), out=profile)
    items = [held[:70], others[0][700:770]]
    assert occur_in(items, others, Script(load_profile(str(profile)))) == [False, True]
    for number, text in enumerate([*others, others[0][:-70]]):
        write(tmp_path / f"books/{number}.txt", text)
    exclude = write(tmp_path / "test.txt", held[:70])
    xylograph.corpus(tmp_path / "books", language=profile, exclude=exclude, out=tmp_path / "corpus")
    assert sorted(Corpus([str(tmp_path / "corpus")]).texts()) == sorted(others)
