"""The `check` command: each file by itself, against the files before it, and as encoders see it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

from xylograph.core.errors import UserError
from xylograph.core.overlap import occur_in
from xylograph.core.places import encoder_place
from xylograph.core.script import Script, load_scripts
from xylograph.core.spellings import Spellings
from xylograph.onboarding.contents import Contents, read_contents
from xylograph.onboarding.settings import CheckSettings
from xylograph.onboarding.survey import SHOWN, Finding, Survey, finding, place_of

MOST_UNKNOWN = 0.05


def _sight(encoder: str, pieces: Counter[str], script: Script) -> dict[str, Any]:
    from xylograph.models.entries import Knowledge
    from xylograph.models.pretrained import load_pretrained_tokenizer
    from xylograph.models.vocabulary import units_of

    advice = "Give --encoder a folder from `pretrain`, or a Hub name."
    knowledge = Knowledge(load_pretrained_tokenizer(encoder_place(encoder), advice).backend_tokenizer, script)
    counts = {
        unit: count for unit, count in units_of(pieces, script, True).most_common() if script.is_word(unit)
    }
    total, unseen = sum(counts.values()) or 1, list(filter(knowledge.lacks, counts))
    return {
        "encoder": encoder,
        "seen": 1 - sum(counts[unit] for unit in unseen) / total,
        "whole": sum(count for unit, count in counts.items() if knowledge.has(unit)) / total,
        "tokens_per_unit": sum(count * len(knowledge.pieces(unit)) for unit, count in counts.items()) / total,
        "unseen_units": sum(counts[unit] for unit in unseen),
        "commonest_unseen": unseen[:SHOWN],
    }


def _leaks(contents: Contents, earlier: Mapping[str, Contents], script: Script) -> Iterator[Finding]:
    for name, other in earlier.items():
        # The smaller side is indexed, so that a corpus is only streamed.
        items, texts = (other, contents) if contents.kind == "corpus" else (contents, other)
        examples = list(items.examples())
        if items.kind == texts.kind == "labelled table":
            keys = {script.key(each.text) for each in texts.examples()}
            found = [script.key(each.text) in keys for each in examples]
        else:
            found = occur_in(
                [each.text for each in examples], (each.text for each in texts.examples()), script
            )
        if places := list(map(place_of, compress(examples, found))):
            where = f"that are also in {name}" if items is contents else f"of {name} that are also here"
            advice = "For dev or test items, that is leakage, and raises scores."
            yield finding("leakage", f"{items.item}s {where}", len(places), advice, places)


def check_files(files: Sequence[str], settings: CheckSettings) -> list[dict[str, Any]]:
    if not files:
        raise UserError("There is nothing to check. Name a file or a corpus.")
    script, results = load_scripts(settings.language), []
    earlier: dict[str, Contents] = {}
    trained: set[str] = set()
    for file in files:
        contents = read_contents(file, settings, script)
        survey = Survey(contents.examples(), script, contents.item)
        if not survey.lengths:
            raise UserError(f"{file} is empty. Check the file.")
        findings = [*survey.findings(), *_leaks(contents, earlier, script)]
        if trained and (new := sorted(set(map(Spellings(sorted(trained)), survey.classes)) - trained)):
            advice = "They always count as mistakes."
            findings.append(
                finding("new-labels", "labels that the first labelled file lacks", len(new), advice, new)
            )
        sights = [_sight(encoder, survey.pieces, script) for encoder in settings.encoder]
        for sight in sights:
            if sight["seen"] < 1 - MOST_UNKNOWN:
                what, advice = (
                    f"{script.profile.unit}s unknown to {sight['encoder']}",
                    "`pretrain --encoder` teaches them.",
                )
                findings.append(
                    finding(
                        "unknown-to-encoder", what, sight["unseen_units"], advice, sight["commonest_unseen"]
                    )
                )
        names = {"file": file, "kind": contents.kind, "item": contents.item, "unit": script.profile.unit}
        results.append(
            {**names, **survey.facts(), "encoders": sights, "notes": contents.notes, "findings": findings}
        )
        earlier[file], trained = contents, trained or set(survey.classes)
    return results
