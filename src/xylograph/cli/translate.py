from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import xylograph
from xylograph.cli.flags import flags_of, given, show
from xylograph.cli.lines import input_lines
from xylograph.cli.summary import advise, command
from xylograph.runtime.errors import UserError
from xylograph.runtime.recipe import resolve
from xylograph.translation.config import TranslateConfig

_LINES_AT_ONCE = 200


def _punctuating(model: str, device: Any) -> Callable[[str], str]:
    from xylograph.labelling.tasks import CLAUSE_TASKS

    predictor = xylograph.load(model, device=device)
    if set(predictor.tasks).isdisjoint(CLAUSE_TASKS):
        raise UserError(f"--punctuator {model} adds no marks. Give a model from `label --task punctuate`.")
    return lambda text: next(predictor.results([text])).punctuated


def translate(
    recipe: Path | None = None,
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    punctuator: str | None = None,
    flags: flags_of(TranslateConfig) = None,  # type: ignore[valid-type]
) -> None:
    """
    Parameters
    ----------
    recipe
        A recipe to train from, or the folder of a translator to translate with.
    file
        With a translator: the text, a paragraph on each line. By default, standard input.
    punctuator
        With a translator: a model that gives marks to the paragraphs that have none.
    """
    keys = given(flags)
    if recipe and (file or recipe.is_dir()):
        from xylograph.text.foreign import refuse_other_script

        if unused := sorted(keys.keys() - {"encoding", "device"}):
            raise UserError(
                f"--{unused[0].replace('_', '-')} is for training, and {recipe} is trained. Leave it out."
            )
        translator = xylograph.load_translator(recipe, device=(device := keys.get("device", "auto")))
        name, lines = input_lines(file or "-", keys.get("encoding"))
        refuse_other_script(lines, name, translator.script)
        punctuate = _punctuating(punctuator, device) if punctuator else None
        for start in range(0, len(lines), _LINES_AT_ONCE):
            for paragraph in translator.translate(lines[start : start + _LINES_AT_ONCE], punctuate):
                show(paragraph)
        return
    if punctuator:
        raise UserError("--punctuator is for translating. Give a translator's folder, or leave it out.")
    metrics = xylograph.translate(recipe, **keys)
    print(f"{'':10}{'dev chrF':>10}{'BLEU':>6}{'test chrF':>10}{'BLEU':>6}")
    for system, dev in metrics["dev"]["systems"].items():
        test = metrics["test"]["systems"][system]
        role = ("   leads" if metrics["trusted"] else "   best, but too weak to lead") * (
            system == metrics["model"]
        )
        print(
            f"{system:10}",
            *(f"{100 * each['chrf']:10.1f}{100 * each['bleu']:6.1f}" for each in (dev, test)),
            role,
            sep="",
        )
    if (leakage := metrics["leakage"])["in_train"]:
        print(f"{leakage['in_train']:,} of the {leakage['items']:,} test originals were also learnt.")
    advise(command("translate", resolve(TranslateConfig, recipe, keys).out, "FILE"), command("serve"))
