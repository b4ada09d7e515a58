"""Asks until the answer can be used. A slip costs a person nothing."""

import shutil
import textwrap
from collections.abc import Callable, Sequence
from typing import TypeVar

from comity.errors import InputError
from comity.games.form import InvalidAction
from comity.safe_text import excerpt, printable

T = TypeVar("T")


class Quit(Exception):
    """The person left before the end."""


class Dialogue:
    def __init__(self, rules: str) -> None:
        self._rules = rules
        self.tell(f"{rules}\n\nAt any question, type /rules to read this again or /quit to leave.")

    def tell(self, text: str) -> None:
        width = min(100, shutil.get_terminal_size().columns)
        for line in printable(text).split("\n"):
            # The indent keeps a long message from starting a line as if it were the referee.
            print(textwrap.fill(line, width, subsequent_indent="    "))

    def ask(self, question: str, read: Callable[[str], T]) -> T:
        """`read` raises `InputError` or `InvalidAction` to have the question asked again."""
        while True:
            try:
                typed = input(f"{printable(question)} > ").strip()
            except EOFError:
                raise Quit from None
            if typed.lower() == "/quit":
                raise Quit
            try:
                if typed.lower() != "/rules":
                    return read(typed)
                self.tell(self._rules)
            except (InputError, InvalidAction) as slip:
                self.tell(f"  {slip} Try again.")


def choose(typed: str, options: Sequence[str]) -> str:
    """The one option that `typed` is or begins, in any case."""
    wanted = typed.casefold()
    whole = [option for option in options if option.casefold() == wanted]
    begun = [option for option in options if wanted and option.casefold().startswith(wanted)]
    if len(found := whole or begun) != 1:
        raise InputError(f"{excerpt(typed)} is not one of {', '.join(options)}.")
    return found[0]


def words(typed: str) -> list[str]:
    return [word for word in typed.replace(",", " ").split() if word.lower() != "and"]
