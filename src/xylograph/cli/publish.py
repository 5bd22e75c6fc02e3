import xylograph
from xylograph.cli.flags import flags_of, given
from xylograph.hub.settings import PublishSettings


def publish(path: str, repository: str, /, *, flags: flags_of(PublishSettings) = None) -> None:  # type: ignore[valid-type]
    """
    Parameters
    ----------
    path
        The folder of an encoder, tokenizer, classifier, labeller or corpus.
    repository
        Its name on the Hub, as OWNER/NAME.
    """
    result = xylograph.publish(path, repository, **given(flags))
    for name, size in result["files"].items():
        print(f"{size:>15,}  {name}")
    visibility = "public" if result["public"] else "private"
    if result["url"]:
        print(f"The {result['kind']} is {visibility} at {result['url']}")
    else:
        print(
            f"\n{result['card']}\nNothing was sent. "
            f"These files, with this card, would be {visibility} at {repository}."
        )
