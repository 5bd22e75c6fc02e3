# scripts/write_reference.py writes this file from the commands' settings.
# ruff: noqa: E501

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from datasets import Dataset
from numpy import ndarray
from pandas import DataFrame

from xylograph.api.comparison import Comparison
from xylograph.inference.prediction import Predictions
from xylograph.inference.predictor import Predictor
from xylograph.runtime.errors import UserError as UserError
from xylograph.translation.translator import Translator

Data: TypeAlias = str | Path | DataFrame | Dataset | Iterable[Any]

def check(
    *files: Data,
    sheet: str | None = None,
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    encoding: str | None = None,
    language: str | Path | None = None,
    encoder: str | Path | Sequence[str | Path] | None = None,
) -> list[dict[str, Any]]:
    r"""For each file: what it holds, and its findings. Later files are also looked for in earlier ones.

    Parameters
    ----------
    sheet
        The sheet to read in an xlsx file.
    text_column
        The column with the text: its header, or its number from 1.
    label_column
        The column with the label: its header, or its number from 1.
    encoding
        The encoding of text files, where the guess is wrong.
    language
        A shipped profile or the path of one. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    encoder
        Hub names such as sentence-transformers/LaBSE, or folders: whether each knows the script.
    """

def classify(
    recipe: str | Path | None = None,
    *,
    sheet: str | None = None,
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    encoding: str | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    network: Any | Sequence[Any] | None = None,
    language: str | Path | None = None,
    out: str | Path | None = None,
    corrections: Data | None = None,
    model: Literal[
        "majority",
        "linear",
        "textcnn",
        "textrnn",
        "textrnn-att",
        "textrcnn",
        "dpcnn",
        "transformer",
        "bert",
        "bert-frozen",
        "bert-random",
        "blend",
    ]
    | Sequence[
        Literal[
            "majority",
            "linear",
            "textcnn",
            "textrnn",
            "textrnn-att",
            "textrcnn",
            "dpcnn",
            "transformer",
            "bert",
            "bert-frozen",
            "bert-random",
            "blend",
        ]
    ]
    | None = None,
    embedding: Literal["random", "fasttext", "word2vec", "radical", "bert"]
    | Sequence[Literal["random", "fasttext", "word2vec", "radical", "bert"]]
    | None = None,
    encoder: str | Path | Sequence[str | Path] | None = None,
    corpus: Data | None = None,
    vectors: str | Path | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    patience: int = 3,
    rate: float | Sequence[float] | None = None,
    search: int | None = None,
    embedding_size: int | None = None,
    hidden_size: int | None = None,
    layers: int | None = None,
    kernels: int | Sequence[int] | None = None,
    dropout: float | None = None,
    train: Data | None = None,
    dev: Data | None = None,
    folds: int | None = None,
    test: Data | None = None,
    test_share: float | None = None,
    group_column: str | int | None = None,
    whole_labels: bool = False,
    multi_label: bool = False,
    batch: int = 32,
) -> Comparison:
    r"""Train and compare classifiers, and keep the best on dev.

    Parameters
    ----------
    sheet
        The sheet to read in an xlsx file.
    text_column
        The column with the text: its header, or its number from 1.
    label_column
        The column with the label: its header, or its number from 1.
    encoding
        The encoding of text files, where the guess is wrong.
    device
        Where networks run. auto takes a GPU where there is one.
    network
        Your own torch modules, each as FILE.py:CLASS or MODULE:CLASS. Their code is run.
    language
        A shipped profile or the path of one. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    out
        The folder to write. The best model on dev is OUT/model.
    corrections
        More labelled files, which are always learnt. They replace training examples with the same text.
    model
        The models to choose among. By default, a short list.
    embedding
        What the models without "bert" in their names read. By default, the best at hand.
    encoder
        Folders from `pretrain`, or names of Hub models.
    corpus
        The pretraining text. Vectors are trained on it, and test items are looked for in it.
    vectors
        A published .vec file, in place of training fastText.
    seed
        The one seed to train with. By default, 0.
    seeds
        Train with this many seeds, from 0, and report the spread.
    epochs
        The most passes over the training set. By default, a number that suits its size.
    minutes
        The longest that one network trains. Its schedule is shortened to fit.
    patience
        Stop after this many epochs with no gain on dev.
    rate
        The peak learning rate. Several are tried on the first seed, and the best on dev is kept.
    search
        Without --rate: how many to try, a factor of 2 apart. By default 1, and 3 with several encoders.
    embedding_size
        The dimensions of vectors that are random or trained here. By default 128.
    hidden_size
        Of the layers above the embedding: filters for each kernel, or units each way. By default 128.
    layers
        The depth of those layers. By default 1 in LSTMs, 2 in Transformers and 4 in dpcnn.
    kernels
        The kernel sizes of textcnn and bert-cnn, by default 2, 3 and 4. dpcnn takes the first, or 3.
    dropout
        Around those layers. By default 0.3 in classifiers, and 0.25 below and 0.2 above in labellers.
    train
        The labelled files to learn from: TSV, CSV, JSON Lines or xlsx.
    dev
        The labelled file that makes every choice. By default, parts of train.
    folds
        Without --dev: cross-validate in this many parts. By default 5 up to 1,000 rows, and else 1.
    test
        The labelled file that is only scored.
    test_share
        Without --test: about this share of train is set aside as the test set.
    group_column
        A column, such as the author, whose rows stay together when dev or test is set aside.
    whole_labels
        A label such as "war, peace" is a class of its own, and not a mistake.
    multi_label
        A row may have any number of labels. Each label gets a threshold, chosen on dev.
    batch
        Examples in a step. Where it is not given, a GPU takes more of a large set.
    """

def corpus(
    *paths: Data,
    language: str | Path | None = None,
    out: str | Path | None = None,
    format: Literal[
        "text",
        "html",
        "tei",
        "docx",
        "table",
        "kanripo",
        "daozang",
        "kangyur",
        "ctext",
        "mediawiki",
        "wylie",
        "acip",
    ]
    | None = None,
    text_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    licence: str | None = None,
    exclude: Data | None = None,
    min_share: float = 0.5,
    similarity: float = 0.65,
    wylie: bool = False,
    workers: int | None = None,
) -> dict[str, Any]:
    r"""Clean your own files into a corpus.

    Parameters
    ----------
    language
        A shipped profile, or the path of one. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    out
        The corpus folder to write.
    format
        How to read the sources. By default, as each file's ending says.
    text_column
        The column with the text, in tables and JSON Lines.
    sheet
        The sheet to read in xlsx files.
    encoding
        The encoding of files and pages, where the guess is wrong.
    licence
        The licence to record with the documents.
    exclude
        Dev and test files. Passages that overlap them are removed.
    min_share
        The least share of a document's letters that must be in the script.
    similarity
        How alike two documents must be to count as near copies. 1 keeps them all.
    wylie
        Convert documents in Wylie or ACIP transliteration to Unicode.
    workers
        How many processes clean the text. By default, one for each core. The corpus is the same for any.
    """

def crawl(
    recipe: str | Path | None = None,
    *,
    language: str | Path | None = None,
    out: str | Path | None = None,
    source: Data | None = None,
    format: Literal[
        "text",
        "html",
        "tei",
        "docx",
        "table",
        "kanripo",
        "daozang",
        "kangyur",
        "ctext",
        "mediawiki",
        "wylie",
        "acip",
    ]
    | None = None,
    text_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    licence: str | None = None,
    exclude: Data | None = None,
    min_share: float = 0.5,
    similarity: float = 0.65,
    wylie: bool = False,
    workers: int | None = None,
    url: str | Sequence[str] | None = None,
    hosts: str | Sequence[str] | None = None,
    sites: str | Path | Sequence[str | Path] | None = None,
    articles: str | None = None,
    lists: str | None = None,
    skip: str | None = None,
    title: str | None = None,
    body: str | None = None,
    date: str | None = None,
    section: str | None = None,
    boilerplate: str | None = None,
    spider: str | None = None,
    folder: str | Path | None = None,
    contact: str | None = None,
    delay: float = 0.25,
    max_pages: int = 1000000,
    max_depth: int = 1000,
    max_page_bytes: int = 10485760,
    patience: int = 100,
    refresh: bool = False,
    sample: int | None = None,
) -> dict[str, Any]:
    r"""Collect sites and public archives into a corpus.

    Parameters
    ----------
    language
        A shipped profile, or the path of one. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    out
        The corpus folder to write.
    source
        Files, folders, archives, pinned addresses or Hub data sets to read.
    format
        How to read the sources. By default, as each file's ending says.
    text_column
        The column with the text, in tables and JSON Lines.
    sheet
        The sheet to read in xlsx files.
    encoding
        The encoding of files and pages, where the guess is wrong.
    licence
        The licence to record with the documents.
    exclude
        Dev and test files. Passages that overlap them are removed.
    min_share
        The least share of a document's letters that must be in the script.
    similarity
        How alike two documents must be to count as near copies. 1 keeps them all.
    wylie
        Convert documents in Wylie or ACIP transliteration to Unicode.
    workers
        How many processes clean the text. By default, one for each core. The corpus is the same for any.
    url
        Where to start: pages, sitemaps or feeds. The crawl stays on their hosts.
    hosts
        More hosts that belong to the site.
    sites
        Site recipes to crawl side by side into this corpus.
    articles
        Matches the addresses of articles. Groups: section, year, month, day, and page for later pages.
    lists
        Matches list pages that are counted up without links. The group `page` holds `_2`, or nothing.
    skip
        Matches addresses that are never fetched.
    title
        CSS selector of an article's title.
    body
        CSS selector of an article's text. Without it, the text is found by its look.
    date
        CSS selector of an article's date.
    section
        CSS selector of an article's section.
    boilerplate
        Matches the lines to remove from pages. Without it, the lines of the site's template are guessed.
    spider
        Your own Scrapy spider, as FILE.py or FILE.py:Class, which finds the pages and their text.
    folder
        A copy of the site on disk, served on loopback and crawled in its place.
    contact
        Your e-mail or web address, sent in the User-Agent.
    delay
        Seconds of rest after each response. 0 turns throttling off; Crawl-delay still holds.
    max_pages
        The most addresses to fetch from a site.
    max_depth
        The most links to follow from the start.
    max_page_bytes
        The largest page, packed or unpacked.
    patience
        Leave a family of addresses, such as a calendar, after this many pages in a row with nothing new.
    refresh
        Fetch list pages, sitemaps and feeds again, to find new articles.
    sample
        Only print what is extracted from this many documents.
    """

def embed(
    model: str | Path,
    *inputs: Data,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    running: bool = False,
    page_marks: str | None = None,
    read_as: Literal[
        "text",
        "html",
        "tei",
        "docx",
        "table",
        "kanripo",
        "daozang",
        "kangyur",
        "ctext",
        "mediawiki",
        "wylie",
        "acip",
    ]
    | None = None,
    include: str | Sequence[str] | None = None,
    commentary: str | None = None,
    whole: bool = False,
    text_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    out: str | Path | None = None,
) -> ndarray:
    r"""An encoder's vector for each passage of some files, or for each row of a list or a frame.

    Parameters
    ----------
    device
        Where networks run. auto takes a GPU where there is one.
    running
        Lines are hard-wrapped or hold a sentence each, and only a blank line ends a paragraph.
    page_marks
        Matches the page marks of an edition, which are not text. By default <pb:…>, ¶ and [12a].
    read_as
        The format of the files, where their ending or content misleads.
    include
        In a folder or an archive, shell patterns for the files to read.
    commentary
        Matches the notes in a text, which are then read apart. With a group, the note is that group.
    whole
        Take each document as one text, as for a class for each file. By default, each line or paragraph.
    text_column
        In a table, the column with the text: its header, or its number from 1.
    sheet
        The sheet to read in an xlsx file.
    encoding
        The encoding of text files, where the guess is wrong.
    out
        The .npy file to write, with a row for each line, paragraph or cell.
    """

def evaluate(
    model: Data,
    gold: Data,
    *,
    network: Any | Sequence[Any] | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    running: bool = False,
    page_marks: str | None = None,
    entities: str | Sequence[str] | None = None,
    rename: Any | None = None,
    marks: str | None = None,
    text_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    label_column: str | int | None = None,
    task: Literal["segment", "pos", "ner", "break", "punctuate"] | None = None,
    language: str | Path | None = None,
    prediction_column: str | int | None = None,
    multi_label: bool = False,
) -> dict[str, Any]:
    r"""Score a saved model, or a file of predictions, against a labelled file.

    Parameters
    ----------
    network
        Your own torch modules, each as FILE.py:CLASS or MODULE:CLASS. Their code is run.
    device
        Where networks run. auto takes a GPU where there is one.
    running
        Lines are hard-wrapped or hold a sentence each, and only a blank line ends a paragraph.
    page_marks
        Matches the page marks of an edition, which are not text. By default <pb:…>, ¶ and [12a].
    entities
        The tags that are entities. By default nr, ns and t in tagged words, and every label elsewhere.
    rename
        In a recipe: new names for the files' labels, by shell patterns. The first that matches counts.
    marks
        The marks to learn. By default, those of the profile.
    text_column
        The column with the text: its header, or its number from 1.
    sheet
        The sheet to read in an xlsx file.
    encoding
        The encoding of text files, where the guess is wrong.
    label_column
        The column with the label: its header, or its number from 1.
    task
        What a file of spans is scored as. By default, what its format suggests.
    language
        The profile of a file of spans. By default, the shipped one that fits. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    prediction_column
        In a table of predictions, the column to score: its header, or its number from 1.
    multi_label
        Rows have any number of labels. A model or JSON lists say so themselves.
    """

def init(
    folder: str | Path,
    *,
    language: str | Path | None = None,
    url: str | Sequence[str] | None = None,
    texts: str | Path | Sequence[str | Path] | None = None,
    train: Data | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    encoder: str | Path | None = None,
) -> list[str]:
    r"""Make a workspace, and return what to do next.

    Parameters
    ----------
    language
        A shipped profile or the path of one. Without it, make runs the demo. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    url
        A site to crawl.
    texts
        Files or folders of plain text to pretrain on. By default, what you put in DIR/texts.
    train
        Labelled rows to learn from. By default, DIR/labelled/train.csv.
    dev
        Labelled rows that make the choices.
    test
        Labelled rows that are only scored.
    encoder
        An encoder to start from, such as sentence-transformers/LaBSE, if `check` finds that it fits.
    """

def label(
    recipe: str | Path | None = None,
    *,
    running: bool = False,
    page_marks: str | None = None,
    entities: str | Sequence[str] | None = None,
    rename: Any | None = None,
    marks: str | None = None,
    text_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    network: Any | Sequence[Any] | None = None,
    language: str | Path | None = None,
    out: str | Path | None = None,
    corrections: Data | None = None,
    model: Literal[
        "baseline",
        "hmm",
        "crf",
        "conv",
        "lstm",
        "bilstm-crf",
        "transformer",
        "transformer-crf",
        "bert",
        "bert-cnn",
        "bert-crf",
        "bert-bilstm-crf",
        "blend",
    ]
    | Sequence[
        Literal[
            "baseline",
            "hmm",
            "crf",
            "conv",
            "lstm",
            "bilstm-crf",
            "transformer",
            "transformer-crf",
            "bert",
            "bert-cnn",
            "bert-crf",
            "bert-bilstm-crf",
            "blend",
        ]
    ]
    | None = None,
    embedding: Literal["random", "fasttext", "word2vec", "radical", "bert"]
    | Sequence[Literal["random", "fasttext", "word2vec", "radical", "bert"]]
    | None = None,
    encoder: str | Path | Sequence[str | Path] | None = None,
    corpus: Data | None = None,
    vectors: str | Path | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    patience: int = 3,
    rate: float | Sequence[float] | None = None,
    search: int | None = None,
    embedding_size: int | None = None,
    hidden_size: int | None = None,
    layers: int | None = None,
    kernels: int | Sequence[int] | None = None,
    dropout: float | None = None,
    task: Literal["segment", "pos", "ner", "break", "punctuate"] | None = None,
    train: Data | None = None,
    dev: Data | None = None,
    test: Data | None = None,
    other_tests: Data | None = None,
    characters: int | None = None,
    teacher: str | Path | None = None,
    teacher_characters: int | None = None,
    counts_megabytes: float | None = None,
    bigrams: bool = False,
    cut: Literal["paragraph", "clause", "window"] = "paragraph",
    given_clauses: bool = False,
    window: int = 60,
    overlap: int = 10,
    lost: Literal["neighbours", "placeholder"] = "neighbours",
    batch: int = 768,
) -> Comparison:
    r"""Train and compare sequence labellers, and keep the best on dev.

    Parameters
    ----------
    running
        Lines are hard-wrapped or hold a sentence each, and only a blank line ends a paragraph.
    page_marks
        Matches the page marks of an edition, which are not text. By default <pb:…>, ¶ and [12a].
    entities
        The tags that are entities. By default nr, ns and t in tagged words, and every label elsewhere.
    rename
        In a recipe: new names for the files' labels, by shell patterns. The first that matches counts.
    marks
        The marks to learn. By default, those of the profile.
    text_column
        In a table, the column with the text: its header, or its number from 1.
    sheet
        The sheet to read in an xlsx file.
    encoding
        The encoding of text files, where the guess is wrong.
    device
        Where networks run. auto takes a GPU where there is one.
    network
        Your own torch modules, each as FILE.py:CLASS or MODULE:CLASS. Their code is run.
    language
        A shipped profile or the path of one. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    out
        The folder to write. The best model on dev is OUT/model.
    corrections
        More labelled files, which are always learnt. They replace training examples with the same text.
    model
        The models to choose among. By default, a short list.
    embedding
        What the models without "bert" in their names read. By default, the best at hand.
    encoder
        Folders from `pretrain`, or names of Hub models.
    corpus
        The pretraining text. Vectors are trained on it, and test items are looked for in it.
    vectors
        A published .vec file, in place of training fastText.
    seed
        The one seed to train with. By default, 0.
    seeds
        Train with this many seeds, from 0, and report the spread.
    epochs
        The most passes over the training set. By default, a number that suits its size.
    minutes
        The longest that one network trains. Its schedule is shortened to fit.
    patience
        Stop after this many epochs with no gain on dev.
    rate
        The peak learning rate. Several are tried on the first seed, and the best on dev is kept.
    search
        Without --rate: how many to try, a factor of 2 apart. By default 1, and 3 with several encoders.
    embedding_size
        The dimensions of vectors that are random or trained here. By default 128.
    hidden_size
        Of the layers above the embedding: filters for each kernel, or units each way. By default 128.
    layers
        The depth of those layers. By default 1 in LSTMs, 2 in Transformers and 4 in dpcnn.
    kernels
        The kernel sizes of textcnn and bert-cnn, by default 2, 3 and 4. dpcnn takes the first, or 3.
    dropout
        Around those layers. By default 0.3 in classifiers, and 0.25 below and 0.2 above in labellers.
    task
        What to learn. break and punctuate need only punctuated text.
    train
        Files, folders, archives or corpora to learn from, in any of the formats.
    dev
        What makes every choice. By default, what a corpus holds out, or else the last tenth of train.
    test
        What is only scored. By default, what a corpus holds out.
    other_tests
        More test sets, such as text of another kind. Each is scored under its name.
    characters
        Train on no more characters than this, taken from whole documents.
    teacher
        A saved or Hub labeller. It labels text of --corpus, and conv learns that beside the gold.
    teacher_characters
        How much of the corpus the teacher labels, if --minutes lets it. By default 1,500,000.
    counts_megabytes
        The most that conv's n-gram counts take in the saved model. By default 128.
    bigrams
        Let conv learn vectors of hashed bigrams too. On a small set they make it learn by heart.
    cut
        How the training text is cut into examples.
    given_clauses
        Cut dev and the tests into clauses too. That gives the breaks away, as some published scores do.
    window
        The characters or syllables in a window, with --cut window.
    overlap
        How many of them the next window has too.
    lost
        What stands for a lost character in networks without BERT.
    batch
        About how many characters or syllables make a step.
    """

def load(
    model: str | Path,
    *,
    network: Any | Sequence[Any] | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    running: bool = False,
    page_marks: str | None = None,
    read_as: Literal[
        "text",
        "html",
        "tei",
        "docx",
        "table",
        "kanripo",
        "daozang",
        "kangyur",
        "ctext",
        "mediawiki",
        "wylie",
        "acip",
    ]
    | None = None,
    include: str | Sequence[str] | None = None,
    commentary: str | None = None,
    whole: bool = False,
    text_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    then: str | Path | Sequence[str | Path] | None = None,
    words: Data | None = None,
    convert: str | None = None,
    details: bool = False,
) -> Predictor:
    r"""Open a run's folder, the model folder in it, or a Hub name.

    Parameters
    ----------
    network
        Your own torch modules, each as FILE.py:CLASS or MODULE:CLASS. Their code is run.
    device
        Where networks run. auto takes a GPU where there is one.
    running
        Lines are hard-wrapped or hold a sentence each, and only a blank line ends a paragraph.
    page_marks
        Matches the page marks of an edition, which are not text. By default <pb:…>, ¶ and [12a].
    read_as
        The format of the files, where their ending or content misleads.
    include
        In a folder or an archive, shell patterns for the files to read.
    commentary
        Matches the notes in a text, which are then read apart. With a group, the note is that group.
    whole
        Take each document as one text, as for a class for each file. By default, each line or paragraph.
    text_column
        In a table, the column with the text: its header, or its number from 1.
    sheet
        The sheet to read in an xlsx file.
    encoding
        The encoding of text files, where the guess is wrong.
    then
        More models to run on the same text. They read it with the marks that an earlier one predicted.
    words
        A word list: a word on each line, and perhaps a tab and its type, or - to forbid it as an entity.
    convert
        An OpenCC conversion, such as s2t, of what the models read. The output keeps your characters.
    details
        Add the sentences, and each span's text, lemma and Wylie, to the JSON.
    """

def load_translator(
    folder: str | Path, *, device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
) -> Translator:
    r"""Open what `translate` wrote.

    Parameters
    ----------
    device
        Where networks run. auto takes a GPU where there is one.
    """

def predict(
    model: str | Path,
    *inputs: Data,
    network: Any | Sequence[Any] | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    running: bool = False,
    page_marks: str | None = None,
    read_as: Literal[
        "text",
        "html",
        "tei",
        "docx",
        "table",
        "kanripo",
        "daozang",
        "kangyur",
        "ctext",
        "mediawiki",
        "wylie",
        "acip",
    ]
    | None = None,
    include: str | Sequence[str] | None = None,
    commentary: str | None = None,
    whole: bool = False,
    text_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    then: str | Path | Sequence[str | Path] | None = None,
    words: Data | None = None,
    convert: str | None = None,
    details: bool = False,
    out: str | Path | None = None,
    format: Literal["jsonl", "text", "words", "bio", "bioes", "bmes", "conllu", "soas", "sentences", "wylie"]
    | None = None,
    index: str | Path | None = None,
    frequencies: str | Path | None = None,
) -> Predictions:
    r"""A result for each passage of some files, folders or corpora, or for each row of a list or a frame.

    Parameters
    ----------
    network
        Your own torch modules, each as FILE.py:CLASS or MODULE:CLASS. Their code is run.
    device
        Where networks run. auto takes a GPU where there is one.
    running
        Lines are hard-wrapped or hold a sentence each, and only a blank line ends a paragraph.
    page_marks
        Matches the page marks of an edition, which are not text. By default <pb:…>, ¶ and [12a].
    read_as
        The format of the files, where their ending or content misleads.
    include
        In a folder or an archive, shell patterns for the files to read.
    commentary
        Matches the notes in a text, which are then read apart. With a group, the note is that group.
    whole
        Take each document as one text, as for a class for each file. By default, each line or paragraph.
    text_column
        In a table, the column with the text: its header, or its number from 1.
    sheet
        The sheet to read in an xlsx file.
    encoding
        The encoding of text files, where the guess is wrong.
    then
        More models to run on the same text. They read it with the marks that an earlier one predicted.
    words
        A word list: a word on each line, and perhaps a tab and its type, or - to forbid it as an entity.
    convert
        An OpenCC conversion, such as s2t, of what the models read. The output keeps your characters.
    details
        Add the sentences, and each span's text, lemma and Wylie, to the JSON.
    out
        A new file: .docx, .xml (TEI), .html, .xlsx, .csv, .conllu, .jsonl or .txt. Or a folder, in which each input keeps its name and format.
    format
        How to write results as text. By default jsonl. text is for reading: punctuated, and as word/tag.
    index
        Also write an index of the names to this .csv or .xlsx file.
    frequencies
        Also write a frequency list of the words to this .csv or .xlsx file.
    """

def pretrain(
    recipe: str | Path | None = None,
    *,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    language: str | Path | None = None,
    corpus: Data | None = None,
    out: str | Path | None = None,
    weights: Any | None = None,
    held_out: float = 0.02,
    encoding: str | None = None,
    tokenizer: str | Path | None = None,
    architecture: Literal["bert", "modernbert"] | None = None,
    size: Literal["tiny", "small", "base"] = "small",
    layers: int | None = None,
    width: int | None = None,
    start: Literal["counted", "local", "random"] = "counted",
    encoder: str | Path | None = None,
    vocabulary: Literal["keep", "extend", "replace"] | None = None,
    shrink: bool = False,
    skip_separators: bool = False,
    mask: Literal["token", "span", "word"] = "token",
    words: Data | None = None,
    mask_share: float | Sequence[float] | None = None,
    topic: float | None = None,
    unpunctuated: float = 0,
    steps: int | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    length: int | None = None,
    batch: int | None = None,
    optimizer: Literal["muon", "adamw"] | None = None,
    rate: float | None = None,
    warmup: float = 0.05,
    cooldown: float = 0.6,
    dropout: float = 0,
    precision: Literal["fp32", "bf16", "fp16"] | None = None,
    seed: int = 0,
    ranks: int = 1,
    zero: int = 0,
    accumulate: int | None = None,
    activation_checkpointing: bool = False,
    compile: bool | None = None,
    checkpoint_seconds: float = 120,
) -> dict[str, Any]:
    r"""Pretrain a BERT encoder under DeepSpeed.

    Parameters
    ----------
    device
        Where networks run. auto takes a GPU where there is one.
    language
        A shipped profile or the path of one. Join several with +. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    corpus
        Corpus folders or plain text files.
    out
        The folder to write. The encoder is OUT/model.
    weights
        How often each corpus, or each source in one, is read, as NAME=2,OTHER=0.5. Others have 1.
    held_out
        The share of the documents that the loss is measured on.
    encoding
        The encoding of text files, where the guess is wrong.
    tokenizer
        A folder from `tokenize`. By default, one is built from the corpus.
    architecture
        Of a new encoder. By default, modernbert.
    size
        Of a new encoder: 2 layers of 128, 4 of 256, or 12 of 768.
    layers
        In place of the size's number. With --encoder, how many of its lowest layers to keep.
    width
        The hidden size, in place of that of --size.
    start
        The initialisation. local starts attention on neighbours, and counted adds embeddings from counts.
    encoder
        A masked-language model to go on from: a folder from `pretrain`, or a Hub name.
    vocabulary
        What becomes of that encoder's tokens. By default, extend if it knows the script, else replace.
    shrink
        Drop those of its tokens that the corpus does not use.
    skip_separators
        Have its tokenizer read the script's separators, such as the tsheg, as spaces.
    mask
        What is masked as one.
    words
        For --mask word: a segmenter that `label` trained, or a word list.
    mask_share
        The share of tokens masked, or its first and last value. By default 0.3 0.15; with --encoder, 0.15.
    topic
        The weight of a second loss, predicting the surrounding tokens. By default 3; with --encoder, 0.
    unpunctuated
        The share of sequences that lose their punctuation, which a third loss then asks for.
    steps
        Train for this many steps.
    minutes
        Train for this long. Without steps, minutes or epochs, 10 minutes.
    epochs
        Train for this many passes over the corpus.
    length
        Tokens in a training sequence: 64, or 128 from a hidden size of 512. It can lengthen an --encoder.
    batch
        Sequences in a step, over all ranks. By default 8 to 64 on a CPU, and enough to fill the GPUs.
    optimizer
        By default adamw, and muon from 15 minutes for a new encoder narrower than 512 under ZeRO 0.
    rate
        The peak learning rate. By default, one that suits the hidden size and the device.
    warmup
        The share of the run in which the rate rises.
    cooldown
        The share of the run in which the rate falls, at most.
    dropout
        Dropout, which is slow on a CPU.
    precision
        Of the arithmetic. By default, the fastest that the hardware has.
    seed
        The seed of weights, order and masks.
    ranks
        DeepSpeed processes to start on this machine.
    zero
        The ZeRO stage. The ranks share out optimiser state from 1, gradients from 2, and weights at 3.
    accumulate
        The parts in which each rank takes its sequences of a step. By default, enough to fit the memory.
    activation_checkpointing
        Recompute activations, for less memory and a third more time.
    compile
        Compile the layers with torch.compile. By default, on CUDA for a run of 5 minutes or more.
    checkpoint_seconds
        Seconds between checkpoints. The same command resumes from the last one.
    """

def profile(
    text: Data,
    *,
    out: str | Path,
    name: str | None = None,
    code: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    r"""Draft a script profile from a sample, and return its main guesses."""

def publish(
    path: str | Path,
    repository: str | None = None,
    *,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    out: str | Path | None = None,
    public: bool = False,
    dry_run: bool = False,
    licence: str = "other",
    author: str | Sequence[str] | None = None,
    example: str | None = None,
) -> dict[str, Any]:
    r"""Send a model, tokenizer or corpus to the Hub, or write its files to `out`, and return what they are.

    Parameters
    ----------
    device
        Where networks run. auto takes a GPU where there is one.
    out
        Write the files to this folder, and send nothing.
    public
        Let everyone see the repository. By default it is private.
    dry_run
        Only list the files and show the card.
    licence
        The Hub's name of a licence, such as cc-by-4.0.
    author
        Whom the card's citation names. By default, the repository's owner.
    example
        A sentence for the card to show the model on. Tibetan, classical Chinese and Uyghur have one.
    """

def reproduce(study: str | Path, *, out: str | Path) -> dict[str, Any]:
    r"""Make a study's runs, and return its tables and what they show of its claims."""

def restore(
    model: str | Path,
    texts: Data,
    *,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    running: bool = False,
    page_marks: str | None = None,
    read_as: Literal[
        "text",
        "html",
        "tei",
        "docx",
        "table",
        "kanripo",
        "daozang",
        "kangyur",
        "ctext",
        "mediawiki",
        "wylie",
        "acip",
    ]
    | None = None,
    include: str | Sequence[str] | None = None,
    commentary: str | None = None,
    whole: bool = False,
    text_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    corpus: Data | None = None,
    language: str | Path | None = None,
    top: int = 10,
    lost: str | Sequence[str] | None = None,
) -> list[dict[str, Any]]:
    r"""For each text: the text itself, and its gaps with their ranked readings. Give a file as a `Path`.

    Parameters
    ----------
    device
        Where networks run. auto takes a GPU where there is one.
    running
        Lines are hard-wrapped or hold a sentence each, and only a blank line ends a paragraph.
    page_marks
        Matches the page marks of an edition, which are not text. By default <pb:…>, ¶ and [12a].
    read_as
        The format of the files, where their ending or content misleads.
    include
        In a folder or an archive, shell patterns for the files to read.
    commentary
        Matches the notes in a text, which are then read apart. With a group, the note is that group.
    whole
        Take each document as one text, as for a class for each file. By default, each line or paragraph.
    text_column
        In a table, the column with the text: its header, or its number from 1.
    sheet
        The sheet to read in an xlsx file.
    encoding
        The encoding of text files, where the guess is wrong.
    corpus
        Corpora or text files like the damaged text. Their n-gram counts are mixed with the model.
    language
        The text's profile. By default that of the run, or else the shipped one that fits. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    top
        How many readings to propose for a gap.
    lost
        Matches how your edition marks one lost unit, besides the profile's marks.
    """

def search(
    corpus: Data,
    query: str,
    *,
    similar: bool = False,
    exact: bool = False,
    top: int = 20,
    skip: int = 0,
    language: str | Path | None = None,
    text_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    out: str | Path | None = None,
) -> dict[str, Any]:
    r"""The `total` of results in a corpus, and the first `hits` with their context and source.

    Parameters
    ----------
    similar
        Find sentences like the query, in place of the phrase.
    exact
        Find the phrase only as it is written: in no variant form, and with no affix.
    top
        The most results to give.
    skip
        How many results to pass over first.
    language
        The corpus's profile. By default, the one that it was made with. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    text_column
        In a table, the column with the text: its header, or its number from 1.
    sheet
        The sheet to read in an xlsx file.
    encoding
        The encoding of text files, where the guess is wrong.
    out
        A new .xlsx or .csv file, for all the results.
    """

def sections(
    corpus: str | Path, *, out: str | Path, text: Literal["text", "title"] = "text", min_size: int = 5
) -> dict[str, int]:
    r"""Export a corpus's sections as a labelled set, and return the size of each class."""

def tokenize(
    recipe: str | Path | None = None,
    *,
    language: str | Path | None = None,
    corpus: Data | None = None,
    out: str | Path | None = None,
    kind: Literal["syllable", "word", "character", "sentencepiece"] | None = None,
    vocab_size: int | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    r"""Build a tokenizer that AutoTokenizer loads.

    Parameters
    ----------
    language
        A shipped profile or the path of one. Join several with +. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    corpus
        Corpus folders or plain text files.
    out
        The folder to write. It loads with AutoTokenizer.
    kind
        What a token is. By default, the profile's unit.
    vocab_size
        The most tokens. By default, enough for 99.5% of the corpus's units, or 8,000 subwords.
    encoding
        The encoding of text files, where the guess is wrong.
    """

def translate(
    recipe: str | Path | None = None,
    *,
    source_column: str | int | None = None,
    target_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    language: str | Path | None = None,
    target: str | None = None,
    parallel: Data | None = None,
    out: str | Path | None = None,
    dev_books: str | Sequence[str] | None = None,
    test_books: str | Sequence[str] | None = None,
    drafter: str | None = None,
    prompt: str | None = None,
    drafter_languages: str | Sequence[str] | None = None,
    hidden_size: int | None = None,
    epochs: int = 10,
    rate: float | None = None,
    minutes: float = 20,
    seed: int = 0,
) -> dict[str, Any]:
    r"""Train a translator on parallel text, and score it beside two baselines.

    Parameters
    ----------
    source_column
        In tables, the column with the original: its header, or its number from 1.
    target_column
        The column with the translation.
    sheet
        The sheet to read in xlsx files.
    encoding
        The encoding of text files, where the guess is wrong.
    device
        Where networks run. auto takes a GPU where there is one.
    language
        Of the originals: a shipped profile or the path of one. Shipped: bo, dz, ii, lzh, mn, mnc, ug.
    target
        The code of the translations' language, such as zh or en.
    parallel
        Tables of originals and translations, or folders of source.txt and target.txt by book.
    out
        The folder to write. The translator is OUT/model.
    dev_books
        The books on which the best system is chosen. By default a small one, or a twentieth of the pairs.
    test_books
        The books that are only scored. The default is like that of dev.
    drafter
        A sequence-to-sequence model to tune in place of our network: a folder, or a Hub name.
    prompt
        What that model reads before each original, such as "translate Chinese to English:".
    drafter_languages
        For a model of many languages, its codes of the two, such as zho_Hant eng_Latn.
    hidden_size
        Of our network. By default 128.
    epochs
        The most passes over the training pairs. With 0, --drafter is scored and used as it is.
    rate
        The peak learning rate. By default, one that suits the network.
    minutes
        The longest that the network trains. Its schedule is shortened to fit.
    seed
        The seed of weights and order.
    """
