"""The prompts that a language model is sent, in every released version.

Replies to other words are another experiment. So a released set never changes: a new wording is a
new class, listed in `PROMPT_SETS` under the next number.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Generic

from comity.games.base import View
from comity.match import MarketRequest, Request, Situation
from comity.match.referee import R
from comity.match.request import RunKind
from comity.text.formats import Schema
from comity.text.market import market_briefing, market_prompt, order_schema
from comity.text.prompts import briefing, observation, render, standing
from comity.text.questions import reply_schema

_FORGOTTEN = "(Earlier messages were dropped to fit your context.)"


class PromptSet(ABC, Generic[R]):
    """Words the requests of one seat. Each prompt says only what is new since the last."""

    def __init__(self, structured: bool = False) -> None:
        self.structured = structured
        self.previous: R | None = None

    @abstractmethod
    def briefing(self, first: R) -> str: ...

    @abstractmethod
    def prompt(self, request: R) -> str: ...

    @abstractmethod
    def recap(self, request: R, prompt: str) -> Callable[[], str]:
        """Words this prompt again later, for a reader who has lost all the turns before it."""

    @abstractmethod
    def schema(self, request: R, text_limit: int | None) -> Schema: ...

    def answered(self, request: R) -> None:
        self.previous = request


class ArenaPrompts(PromptSet[Request]):
    # The seat's first request of each round that it has been told about.
    _rounds: tuple[Situation, ...] = ()

    def briefing(self, first: Request) -> str:
        return briefing(first.view, first.exchanges, first.predicts_once)

    def prompt(self, request: Request) -> str:
        return render(request, self.previous, self.structured)

    def recap(self, request: Request, prompt: str) -> Callable[[], str]:
        # Only the view is kept: every request holds all the seat's messages so far.
        midway = None if self._opens_round(request) else request.view
        return partial(_recap, self._rounds, midway, prompt)

    def schema(self, request: Request, text_limit: int | None) -> Schema:
        return reply_schema(request, text_limit)

    def answered(self, request: Request) -> None:
        self._rounds += (request,) * self._opens_round(request)
        super().answered(request)

    def _opens_round(self, request: Request) -> bool:
        return self.previous is None or self.previous.view.played < request.view.played


def _recap(rounds: tuple[Situation, ...], midway: View | None, prompt: str) -> str:
    """Talk is forgotten, but never how the rounds went or where the game stands."""
    outcomes = [observation(start) for start in rounds if start.view.played]
    return "\n\n".join([_FORGOTTEN, *outcomes, *([standing(midway)] if midway else []), prompt])


class MarketPrompts(PromptSet[MarketRequest]):
    def briefing(self, first: MarketRequest) -> str:
        return market_briefing(first.observation)

    def prompt(self, request: MarketRequest) -> str:
        previous = self.previous.observation if self.previous else None
        return market_prompt(request.observation, previous, request.rejection, self.structured)

    def recap(self, request: MarketRequest, prompt: str) -> Callable[[], str]:
        return lambda: f"{_FORGOTTEN}\n\n{type(self)(self.structured).prompt(request)}"

    def schema(self, request: MarketRequest, text_limit: int | None) -> Schema:
        return order_schema(request.observation, text_limit)


class ExplainedMarketPrompts(MarketPrompts):
    """The briefing says what each figure means, and how each part of the score is earned."""

    def briefing(self, first: MarketRequest) -> str:
        return market_briefing(first.observation, version=2)


PROMPT_SETS: dict[RunKind, dict[int, type[PromptSet[Any]]]] = {
    "arena": {1: ArenaPrompts},
    "market": {1: MarketPrompts, 2: ExplainedMarketPrompts},
}


def prompt_set(part: RunKind, structured: bool = False) -> PromptSet[Any]:
    """A new prompt set, for one seat."""
    return PROMPT_SETS[part][max(PROMPT_SETS[part])](structured)
