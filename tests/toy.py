"""Two made-up languages, with words, tags, names and clauses that any model can learn."""

import random
from itertools import pairwise

from samples import SYLLABLES

HAN = {
    "nr": ["孔子", "孟軻", "顏回", "公孫丑", "𠀋父"],
    "ns": ["魯", "齊國", "曲阜"],
    "n": ["天下", "禮", "樂", "書", "百姓", "仁義"],
    "v": ["問", "知", "學", "征伐", "見"],
    "d": ["不", "皆", "未嘗"],
}
ENDINGS = {"而": "，", "也": "。", "乎": "？"}
TIBETAN = {
    "n.prop": ["་".join(SYLLABLES[at : at + 2]) for at in range(1, 9, 2)],
    "n.count": ["ང", "ཁོ", "ལྷ", "རྒྱལ་པོ", "བུ་མོ"],
    "v.past": ["བྱས", "གསུངས", "མཐོང", "ཕྱིན"],
}


def han_sentence(rng):
    words = []
    for ending in [*["而"] * rng.randrange(3), rng.choice("也乎")]:
        tags = ["nr", *["d"] * rng.randrange(2), "v", rng.choice(["n", "ns", "n"])]
        words += [*((rng.choice(HAN[tag]), tag) for tag in tags), (ending, "y"), (ENDINGS[ending], "w")]
    return words


def tibetan_sentence(rng):
    """The genitive and the agentive join the syllable before them."""
    words = []
    for _ in range(rng.randrange(1, 4)):
        words += [(rng.choice(TIBETAN["n.prop"]) + "་", "n.prop")] * rng.randrange(2)
        words += [
            (rng.choice(TIBETAN["n.count"]), "n.count"),
            rng.choice([("འི་", "case.gen"), ("ས་", "case.agn")]),
        ]
        words += [
            (rng.choice(TIBETAN["n.count"]) + "་", "n.count"),
            (rng.choice(TIBETAN["v.past"]), "v.past"),
        ]
        words.append(("།", "punc"))
    return words


def sentences(language, seed, count):
    rng = random.Random(seed)
    return [{"lzh": han_sentence, "bo": tibetan_sentence}[language](rng) for _ in range(count)]


def text_of(words):
    return "".join(word for word, _ in words)


def spans_of(words):
    edges = pairwise([0, *(len(text_of(words[:end])) for end in range(1, len(words) + 1))])
    return [(start, end, tag) for (start, end), (_, tag) in zip(edges, words, strict=True)]


def tagged(rows):
    return "".join(" ".join(f"{word}/{tag}" for word, tag in words) + "\n" for words in rows)


def triples(prediction):
    return [(span["start"], span["end"], span["label"]) for span in prediction["spans"]]


def found(prediction):
    return [(prediction["text"][start:end], label) for start, end, label in triples(prediction)]


MODERN = {
    "而": "然后",
    "也": "啊",
    "乎": "吗",
    "問": "请教",
    "知": "懂得",
    "學": "研究",
    "見": "看到",
    "皆": "全都",
    "書": "典籍",
}


def translated(words):
    return "".join(MODERN.get(word, word) for word, _ in words)
