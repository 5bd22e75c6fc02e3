"""Prints what a ready-made segmenter finds in each line, as `xylograph predict` would."""

import json
import sys
from contextlib import chdir, redirect_stdout
from itertools import pairwise


def placed(text, words):
    end = 0
    for word, label in words:
        if word.strip() and (start := text.find(word, end)) >= 0:
            yield start, (end := start + len(word)), label


def botok():
    from botok import WordTokenizer

    with chdir(sys.argv[2]):  # its first run builds its word lists there
        tokenizer = WordTokenizer("POS")

    def words(text):
        """botok makes one token of a run of marks, and SOAS one of each. That is no mistake in words."""
        for token in tokenizer.tokenize(text, split_affixes=True):
            start, end = token.start, min(token.start + token.len, len(text))
            edges = range(start, end + 1) if token.chunk_type == "PUNCT" else (start, end)
            yield from ((first, last, "word") for first, last in pairwise(edges) if first < last)

    return words


def jieba():
    from jieba import cut

    return lambda text: placed(text, ((word, "word") for word in cut(text)))


def jiayan():
    """Its dictionary segmenter. The other needs a language model that the package lacks."""
    from jiayan import WordNgramTokenizer

    tokenizer = WordNgramTokenizer()

    def words(text):
        """It too keeps a run of marks whole."""
        for word in tokenizer.tokenize(text):
            yield from ((part, "word") for part in ([word] if word.isalpha() else word))

    return lambda text: placed(text, words(text))


def udkanbun():
    from udkanbun import load

    parser = load()

    def words(text):
        rows = (line.split("\t") for line in parser(text, raw=True).splitlines())
        return placed(text, ((row[1], row[3]) for row in rows if row[0].isdigit()))

    return words


with redirect_stdout(sys.stderr):
    find = {tool.__name__: tool for tool in (botok, jieba, jiayan, udkanbun)}[sys.argv[1]]()
for line in sys.stdin:
    spans = [{"start": start, "end": end, "label": label} for start, end, label in find(line.rstrip("\n"))]
    print(json.dumps({"spans": spans}))
