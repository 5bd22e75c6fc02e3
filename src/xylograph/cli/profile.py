import xylograph
from xylograph.cli.flags import show


def profile(
    text: str, /, *, out: str, name: str | None = None, code: str | None = None, encoding: str | None = None
) -> None:
    """
    Parameters
    ----------
    text
        A sample of the language: a page or more.
    out
        The .toml file to write. Give it to other commands as --language.
    name
        What to call the language. By default, its script.
    code
        Its ISO 639 code.
    encoding
        The file's encoding, where the guess is wrong.
    """
    show(xylograph.profile(text, out=out, name=name, code=code, encoding=encoding))
