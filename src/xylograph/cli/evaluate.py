import xylograph
from xylograph.cli.flags import flags_of, given, show
from xylograph.inference.settings import EvaluateSettings


def evaluate(model: str, gold: str, /, *, flags: flags_of(EvaluateSettings) = None) -> None:  # type: ignore[valid-type]
    """
    Parameters
    ----------
    model
        A saved model, or a file of predictions in the order of GOLD.
    gold
        A labelled file.
    """
    show(xylograph.evaluate(model, gold, **given(flags)))
