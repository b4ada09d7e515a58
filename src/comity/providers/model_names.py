"""Whether two names stand for one model."""

import re

_DATE = re.compile(r"[-@_](?:\d{4}-?\d\d-?\d\d|\d\d-\d{4}|\d\d-?\d\d|\d{3})\Z")


def same_model(one: str, other: str) -> bool:
    """True for an alias and a dated name of it, but not for two dates of one alias."""
    one, other = (name.casefold().removesuffix(":latest") for name in (one, other))
    return other in (one, _DATE.sub("", one)) or one == _DATE.sub("", other)


def one_for_two(asked: tuple[str, str], served: tuple[str, str]) -> bool:
    """Whether two different models were asked for, and one answered for both."""
    return not same_model(*asked) and same_model(*served)
