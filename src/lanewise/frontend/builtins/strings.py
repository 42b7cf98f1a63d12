"""The methods of strings. A string is known when compiling, so Python itself runs them."""

from __future__ import annotations

from string import Formatter

from lanewise.frontend.emitter import Emitter
from lanewise.frontend.messages import Text, text_of
from lanewise.frontend.values import Value


def call_method(e: Emitter, text: str, name: str, /, *arguments: Value, **keywords: Value) -> Value:
    given, named = [*map(e.constant_of, arguments)], {key: e.constant_of(value) for key, value in keywords.items()}
    if any(each is NotImplemented for each in (*given, *named.values())):
        if name == "__mod__":
            raise e.error("in a kernel, `%` formats only what is known when compiling", fix="use an f-string")
        if name != "format":
            what = "a string's index" if name == "__getitem__" else f"the arguments of str.{name}()"
            raise e.error(f"in a kernel, {what} must be known when compiling", fix="pass the text as an array of uint8")
        return _formatted(e, text, {str(position): value for position, value in enumerate(arguments)} | keywords)
    try:
        result = getattr(text, name)(*given, **named)
    except (LookupError, TypeError, ValueError) as error:
        e.fail(type(error), str(error))
    if not isinstance(result, str | int | tuple):
        raise e.error(f"str.{name}() isn't supported in a kernel", fix="call it outside, and pass the result in")
    return e.lift(result)


def _formatted(e: Emitter, template: str, values: dict[str, Value]) -> Text:
    result, unnamed = Text([]), 0
    try:
        fields = list(Formatter().parse(template))
    except ValueError as error:
        e.fail(ValueError, str(error))
    for literal, field, spec, conversion in fields:
        result.pieces.append(literal)
        if field is None:
            continue
        value = values.get(field or str(unnamed))
        unnamed += not field
        if value is None or conversion:
            raise e.error("in a kernel, each field of str.format() must simply name an argument", fix="use an f-string")
        result.pieces += text_of(e, value, spec or "").pieces
    return result
