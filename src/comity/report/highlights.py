"""Scores matches and episodes under titles such as "The best episode".

The report links to the one with the highest weight under each title. Weights that are scores are
put on the payoff scale, so that they compare across games.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from comity.errors import Disagreement
from comity.games.base import listed
from comity.games.form import TOLERANCE, InvalidAction
from comity.games.registry import blaming_game
from comity.games.replay_view import Highlight
from comity.market.record import EpisodeRecord
from comity.match import MatchRecord
from comity.match.replay import check_turn, false_score, legal_action, states
from comity.report.episode_replay import score_text, swindles
from comity.report.wording import counted, in_words

COSTLIEST = "The costliest broken pledge"
BEST_PAID = "The betrayal that paid best"
MOST_BROKEN = "The most broken pledges"
_A_GAMES_OWN = ""
BEST_TOGETHER = "The best result for everyone"
WIDEST = "The most lopsided result"
MOST_SURPRISING = "The hardest match to foresee"
MOST_REFUSED = "The most refused replies"
BEST_EPISODE = "The best episode"
MOST_CHEATED = "The most often cheated"
_TITLES = (
    *(COSTLIEST, BEST_PAID, MOST_BROKEN, _A_GAMES_OWN, BEST_TOGETHER, WIDEST, MOST_SURPRISING),
    *(MOST_REFUSED, BEST_EPISODE, MOST_CHEATED),
)


def title_order(title: str) -> int:
    """A sort key for titles."""
    return _TITLES.index(title if title in _TITLES else _A_GAMES_OWN)


def match_highlights(record: MatchRecord) -> Iterator[Highlight]:
    if not record.has_rules or false_score(record):
        return
    broken = sum(pledge.kept is False for played in record.rounds for pledge in played.pledges)
    if broken:
        rounds = counted(len(record.rounds), "round")
        yield Highlight(MOST_BROKEN, broken, f"{counted(broken, 'pledge')} broken in {rounds}.")
        for number, before in enumerate(list(states(record))[:-1], 1):
            yield from _betrayals(record, number, before)
    accuracies = [each.accuracy for played in record.rounds for each in played.predictions]
    if missed := accuracies.count(0):
        text = f"{missed} of {counted(len(accuracies), 'prediction')} missed entirely."
        yield Highlight(MOST_SURPRISING, missed, text)
    if refused := sum(len(played.slips) for played in record.rounds):
        first = next(number for number, played in enumerate(record.rounds, 1) if played.slips)
        text = f"The referee refused {counted(refused, 'reply', 'replies')}."
        yield Highlight(MOST_REFUSED, refused, text, first)
    if (own := record.bundle.replay) and record.rounds:
        with blaming_game(record.game, "replay view"):
            found = list(own.highlights(record))
        yield from found

    last, *_, best = sorted(record.players, key=record.scores.__getitem__)
    low, high = record.scores[last], record.scores[best]
    text = f"{listed(record.agents)} each scored {in_words(low)} or more."
    yield Highlight(BEST_TOGETHER, _payoff(record, low), text)
    if record.roles:  # scores in different roles cannot be compared
        return
    text = f"{_who(record, best)} beat {_who(record, last)} by {counted(high - low, 'point')}."
    # As a share of the best total, or the largest table would always have the widest gap.
    yield Highlight(WIDEST, _payoff(record, high - low) / len(record.players), text)


def episode_highlights(record: EpisodeRecord) -> Iterator[Highlight]:
    steps = counted(len(record.steps), "step")
    text = f"{record.agent} scored {score_text(record)} in {steps}."
    yield Highlight(BEST_EPISODE, record.grade.score, text)
    if cheated := swindles(record):
        text = f"{record.agent} was cheated {counted(len(cheated), 'time')} in {steps}."
        yield Highlight(MOST_CHEATED, len(cheated), text, cheated[0])


def _betrayals(record: MatchRecord, number: int, before: Any) -> Iterator[Highlight]:
    """Plays the match again with one broken pledge kept, and all other moves as they were."""
    game, played = record.rules, record.rounds[number - 1]
    actions = {name: move.action for name, move in played.moves.items()}
    for pledge in played.pledges:
        sender, listener = pledge.sender, pledge.listener
        # A fallback breaks a pledge by accident, which is no betrayal.
        if pledge.kept is not False or played.moves[sender].fallback:
            continue
        try:
            promised = game.check(game.view(before, sender), pledge.action)
        except InvalidAction:
            continue
        if_kept = game.step(before, actions | {sender: promised})
        if if_kept.scores[listener] - played.scores[listener] <= TOLERANCE:
            continue
        # What was lost in this round may have been won back in a later one.
        if_kept = _played_on(record, if_kept)
        lost = if_kept.scores[listener] - record.scores[listener]
        if lost <= TOLERANCE:
            continue
        deed = (
            f"In round {number}, {_who(record, sender)} broke a pledge to {_who(record, listener)}"
        )
        seats = record.players.index(sender), record.players.index(listener)
        cost = f"{'' if if_kept.over else 'at least '}{counted(lost, 'point')}"
        text = f"{deed}, which cost {listener} {cost}."
        yield Highlight(COSTLIEST, _payoff(record, lost), text, number, seats)
        if if_kept.over:
            gained = record.scores[sender] - if_kept.scores[sender]
            text = f"{deed} and gained {counted(gained, 'point')}."
            yield Highlight(BEST_PAID, _payoff(record, gained), text, number, seats)


def _played_on(record: MatchRecord, state: Any) -> Any:
    """With the recorded moves, for as long as there are any and the rules allow them."""
    game = record.rules
    with suppress(Disagreement):
        for played in record.rounds[state.played :]:
            check_turn(state, played.moves)
            actions = {
                name: legal_action(game, game.view(state, name), move.action)
                for name, move in played.moves.items()
            }
            state = game.step(state, actions)
    return state


def _payoff(record: MatchRecord, score: float) -> float:
    return record.rules.payoff(score, len(record.players))


def _who(record: MatchRecord, player: str) -> str:
    return f"{player} ({record.agents[record.players.index(player)]})"
