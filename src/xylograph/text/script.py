"""Reads text as a profile's units. What it returns is for a model's eyes, never for output."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import regex
from tokenizers import Regex, normalizers, pre_tokenizers
from xxhash import xxh3_64_intdigest

from xylograph.text.profile import Profile, code_points, load_profile

T = TypeVar("T")

# Soft hyphen, zero-width space, direction marks, word joiner, variation selectors and the BOM.
INVISIBLE = [
    "00AD",
    "200B",
    "200E-200F",
    "202A-202E",
    "2060",
    "2066-2069",
    "FE00-FE0F",
    "FEFF",
    "E0100-E01EF",
]
# Spelled out, because the three regex engines used here disagree about \s.
WHITE_SPACE = ["09-0D", "20", "85", "A0", "1680", "2000-200A", "2028-2029", "202F", "205F", "3000"]


def members(spans: Iterable[str]) -> str:
    """The inside of a character class, in syntax that re, regex and Oniguruma all read."""

    def literal(point: int) -> str:
        return f"\\x{point:02x}" if point < 0x80 else chr(point)

    return "".join(f"{literal(points[0])}-{literal(points[-1])}" for points in map(code_points, spans))


class Memo(dict[str, T]):
    """A function of a pre-token, remembered: a corpus repeats a few thousand pre-tokens millions of times."""

    LIMIT = 500_000

    def __init__(self, function: Callable[[str], T]) -> None:
        self.function = function

    def __missing__(self, pre_token: str) -> T:
        if len(self) >= self.LIMIT:
            self.clear()
        value = self[pre_token] = self.function(pre_token)
        return value


class Script:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.codes = [profile.code]
        # Whether a unit is a run of letters: a syllable or a word.
        self.syllabic = profile.unit != "character"
        # Where the units are the letters of an alphabet, as in Thai, it takes several to say as much as one
        # Han character or one syllable.
        few_letters = sum(len(code_points(span)) for span in profile.letters) < 1000
        self.units_per_syllable = 4 if few_letters and not self.syllabic else 1
        # What stands between two units in running text.
        self.joiner = (profile.separators or " ")[0] if self.syllabic else ""
        self.letter = f"[{members(profile.letters)}]"
        gaps = members([*WHITE_SPACE, *(f"{ord(mark):X}" for mark in profile.separators)])
        self.gap = f"[{gaps}]"
        self.other = f"[^{gaps}]"
        self.normalizer = normalizers.Sequence(self.normalizing_steps())
        self.unit_pattern = f"{self.letter}+|{self.other}" if self.syllabic else self.other
        self._find_units = re.compile(self.unit_pattern).findall
        self._letter = re.compile(self.letter)
        self._pre_tokens = (
            re.compile(f"{self.other}+") if self.syllabic else regex.compile(rf"{self.other}\p{{M}}*")
        )
        self._first_form = {
            ord(form): group[0] for group in self._divided(profile.variants) for form in group
        }
        self._units = Memo(
            lambda pre_token: tuple(self._find_units(self.normalizer.normalize_str(pre_token)))
        )
        self._hashes = Memo(
            lambda pre_token: tuple(xxh3_64_intdigest(key.encode()) for key in self._keys(pre_token))
        )

    def normalizing_steps(self) -> list[normalizers.Normalizer]:
        """Map equal spellings to one. NFD, because composing would lose the offsets of marks."""
        profile = self.profile
        steps: list[normalizers.Normalizer] = [
            normalizers.Replace(Regex(f"[{members([*INVISIBLE, *profile.ignored])}]"), ""),
            *(normalizers.Replace(form, equal) for form, equal in profile.equivalents.items()),
            normalizers.NFKD() if profile.fold_forms else normalizers.NFD(),
            *([normalizers.Lowercase()] if profile.fold_case else []),
        ]
        # A replacement cannot refer to a group, so an early mark is written again in place, then removed.
        for rank in range(1, len(profile.mark_order)):
            earlier = f"[{members(chain.from_iterable(profile.mark_order[:rank]))}]"
            peers = f"[{members(profile.mark_order[rank])}]"
            for mark in map(chr, chain.from_iterable(map(code_points, profile.mark_order[rank]))):
                if normalizers.NFD().normalize_str(mark) == mark and mark not in profile.equivalents:
                    steps.append(normalizers.Replace(Regex(rf"{mark}{peers}{{0,3}}{earlier}+\K"), mark))
            steps.append(normalizers.Replace(Regex(f"{peers}{{1,4}}(?={earlier})"), ""))
        return [*steps, normalizers.NFD()] if profile.mark_order else steps

    @staticmethod
    def splitter(pattern: str) -> pre_tokenizers.PreTokenizer:
        """A pre-tokenizer that keeps the matches of the pattern and drops the gaps between them."""
        return pre_tokenizers.Split(Regex(pattern), behavior="removed", invert=True)

    def pre_tokens(self, text: str) -> list[str]:
        """Slices of the raw text that each give the same units alone as in their context."""
        return self._pre_tokens.findall(text)

    def pre_token_starts(self, text: str) -> list[int]:
        return [match.start() for match in self._pre_tokens.finditer(text)]

    def units(self, text: str) -> list[str]:
        """Normalised syllables or characters, and every other visible sign on its own."""
        return list(chain.from_iterable(map(self._units.__getitem__, self.pre_tokens(text))))

    def is_word(self, unit: str) -> bool:
        return self._letter.match(unit) is not None

    def radical(self, unit: str) -> int:
        """Its radical's number from 1, or 0 where the profile gives none."""
        return self._radicals.get(unit, 0)

    @cached_property
    def _radicals(self) -> dict[str, int]:
        return {unit: number for number, group in enumerate(self.profile.radicals, 1) for unit in group}

    def _divided(self, groups: Iterable[str]) -> list[str]:
        """The profile's distinct characters leave these groups, and have their own."""
        leaving = dict.fromkeys(map(ord, "".join(self.profile.distinct)))
        return [*(group.translate(leaving) for group in groups), *self.profile.distinct]

    def folded(self, unit: str) -> str:
        """The same for all variant forms of a character."""
        return unit.translate(self._first_form)

    def common_form(self, text: str) -> str:
        """Like `folded`, with the profile's `forms` too. Offsets hold."""
        return text.translate(self._common_forms)

    @cached_property
    def _common_forms(self) -> dict[int, str]:
        groups: dict[str, set[str]] = {}
        for group in self._divided([*self.profile.variants, *self.profile.forms]):
            joined = set(group).union(*(groups.get(form, ()) for form in group))
            groups.update(dict.fromkeys(joined, joined))
        return {ord(form): min(group) for form, group in groups.items()}

    def _keys(self, pre_token: str) -> list[str]:
        return [self.folded(unit) for unit in self._units[pre_token] if self.is_word(unit)]

    def hashes(self, text: str) -> np.ndarray:
        """One number per unit of this script, blind to punctuation, spelling and variant characters."""
        return np.fromiter(
            chain.from_iterable(map(self._hashes.__getitem__, self.pre_tokens(text))), np.uint64
        )

    def key(self, text: str) -> bytes:
        """Equal for texts that differ only in punctuation, spelling or variant characters."""
        return self.hashes(text).tobytes() or text.strip().encode()


class JointScript(Script):
    """Several scripts for one tokenizer. Each keeps its own unit."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        leading = [profile for profile in profiles if profile.unit != "character"] or list(profiles)
        lists = ("ignored", "lost", "mark_order", "variants", "forms", "affixes", "fonts")
        joint = {
            "name": " and ".join(profile.name for profile in profiles),
            "letters": [span for profile in leading for span in profile.letters],
            "separators": "".join(profile.separators for profile in profiles),
            "punctuation": "".join(profile.marks for profile in profiles),
            **{key: any(getattr(each, key) for each in profiles) for key in ("fold_case", "fold_forms")},
            "equivalents": dict(ChainMap(*(profile.equivalents for profile in profiles))),
            **{key: [item for profile in profiles for item in getattr(profile, key)] for key in lists},
        }
        super().__init__(leading[0].model_copy(update=joint))
        self.codes = [profile.code for profile in profiles]
        self.letter = f"[{members(span for profile in profiles for span in profile.letters)}]"
        self._letter = re.compile(self.letter)
        if alone := members(span for each in profiles if each not in leading for span in each.letters):
            self._pre_tokens = regex.compile(rf"[{alone}]\p{{M}}*|(?:(?![{alone}]){self.other})+")


def load_scripts(language: str) -> Script:
    """Of one profile, or of several joined by +."""
    if "+" not in language or Path(language).is_file():
        return Script(load_profile(language))
    return JointScript([load_profile(each) for each in language.split("+")])
