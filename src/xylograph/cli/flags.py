"""Turns a stage's settings into its flags, so that each recipe key is also a flag."""

from typing import Annotated, Any, Literal, get_args, get_origin

from cyclopts import Parameter
from pydantic import BaseModel, Field, create_model
from pydantic_core import PydanticUndefined

from xylograph.core.recipe import Settings
from xylograph.core.textfile import json_line


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _flag_type(annotation: Any) -> Any:
    """Values stay strings here. The settings check them, just as they check a recipe's."""
    if get_origin(annotation) is list:
        return Annotated[list[str] | None, Parameter(consume_multiple=True)]
    return bool | None if annotation is bool else str | None


def flags_of(settings: type[Settings], without: str = "") -> Any:
    """The annotation of a parameter that collects the flags. All are optional: a recipe may have them."""
    fields: dict[str, Any] = {}
    for name, field in settings.model_fields.items():
        choices = _choices(field.annotation)
        about = f"{field.description} [{', '.join(choices)}]" if choices else f"{field.description}"
        if field.default not in (None, PydanticUndefined, "", [], {}, False):
            about += f" [default: {field.default}]"
        if name != without:
            fields[name] = (_flag_type(field.annotation), Field(default=None, description=about))
    return Annotated[create_model("Flags", **fields) | None, Parameter(name="*", show_default=False)]


def given(flags: BaseModel | None) -> dict[str, Any]:
    return flags.model_dump(exclude_unset=True) if flags else {}


def show(result: Any) -> None:
    print(json_line(result))
