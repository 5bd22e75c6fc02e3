"""A script, described as data."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from xylograph.runtime.artifact import settings_digest
from xylograph.runtime.errors import UserError, suggest
from xylograph.runtime.recipe import Pattern, Settings, resolve
from xylograph.runtime.textfile import read_text, split_lines

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workspace's files; a checkout has them at its root.
WORKSPACE = _PACKAGE / "workspace" if (_PACKAGE / "workspace").is_dir() else _PACKAGE.parents[1]
PROFILES = Path("tokenization/profiles")


def code_points(span: str) -> range:
    first, _, last = span.partition("-")
    return range(int(first, 16), int(last or first, 16) + 1)


def _valid_span(span: str) -> str:
    points = code_points(span) if re.fullmatch(r"[0-9A-Fa-f]{2,6}(-[0-9A-Fa-f]{2,6})?", span) else range(0)
    if not points or points[-1] > 0x10FFFF or (points[0] <= 0xDFFF and points[-1] >= 0xD800):
        raise ValueError(f'{span!r} is not a range of characters. Write it like "0F40-0F6C".')
    return span


CodeSpan = Annotated[str, AfterValidator(_valid_span)]
Character = Annotated[str, StringConstraints(min_length=1, max_length=1)]


class Profile(Settings):
    name: str
    code: str
    unit: Literal["syllable", "word", "character"]
    letters: list[CodeSpan] = Field(min_length=1)
    separators: str = ""
    keeps_separator: str = ""
    """Letters after which the separator is written even before a sentence mark."""
    sentence_marks: str = ""
    punctuation: str = ""
    """The marks that `punctuate` learns. By default, the sentence marks."""
    breaks: str = ""
    """The marks that `break` learns as one, the first. By default, the sentence marks."""
    paired_marks: Annotated[str, StringConstraints(pattern=r"^(..)*$")] = ""
    """Quotation and title marks that `punctuate` learns too, each opening one before its closing one."""
    lost: list[Pattern] = Field(default=[])
    """How editions write lost characters. A group `count` holds their number, unless `vague` matches."""
    radicals: str | list[str] = Field(default=[])
    """Groups of characters with one radical, or the file beside the profile that lists them."""
    ignored: list[CodeSpan] = Field(default=[])
    equivalents: dict[Character, str] = Field(default={})
    fold_case: bool = False
    """Capitals count as small letters."""
    fold_forms: bool = False
    """Presentation forms, ligatures and full-width signs count as the plain ones."""
    mark_order: list[list[CodeSpan]] = Field(default=[])
    variants: str | list[str] = Field(default=[])
    """Groups of variant characters, or the file beside the profile that lists them."""
    forms: str | list[str] = Field(default=[])
    """More such groups, which only search and labellers take as one."""
    distinct: str | list[str] = Field(default=[])
    """Groups that those two join to others, but that are characters of their own."""
    affixes: list[str] = Field(default=[])
    """Endings that join a word's last syllable. Search finds a word with them, and a lemma has none."""
    transliteration: Literal["wylie"] | None = None
    direction: Literal["ltr", "rtl", "vertical-lr", "vertical-rl"] = "ltr"
    fonts: list[Annotated[str, StringConstraints(pattern=r"^[\w .-]+$")]] = Field(default=[])

    @property
    def marks(self) -> str:
        return self.punctuation or self.sentence_marks

    @property
    def html_direction(self) -> str:
        return "rtl" if self.direction == "rtl" else "ltr"

    def digest(self) -> str:
        """Of the keys that corpora, tokenizers and encoders depend on."""
        return settings_digest(
            self.model_dump(exclude={"keeps_separator", "paired_marks", "forms", "distinct", "affixes"})
        )


def shipped_profiles() -> dict[str, Path]:
    """Those of the package, and of the workspace that the command runs in."""
    return {
        path.stem: path for root in (WORKSPACE, Path()) for path in sorted((root / PROFILES).glob("*.toml"))
    }


def profile_path(language: str) -> Path:
    named = shipped_profiles()
    path = named.get(language, Path(language))
    if not path.is_file():
        raise UserError(
            f"--language {language}: there is no such profile or file. {suggest(language, named)}"
        )
    return path


def load_profile(language: str) -> Profile:
    """The profile at that path, or of that name."""
    profile = resolve(Profile, path := profile_path(language))
    for key in ("variants", "forms", "distinct", "radicals"):
        if isinstance(file := getattr(profile, key), str):
            lines = split_lines(read_text(path.parent / file))
            setattr(profile, key, [line for line in lines if line and not line.startswith("#")])
    return profile
