"""Counts the predictions, pledges and failures of each seat of a match, for the metrics."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from comity.arena.coalition.rules import PRIZE, smallest_majority
from comity.arena.commons.rules import FIRST_STOCK, GROWTH
from comity.arena.hupi.rules import HIGHEST
from comity.games import GAMES, installed_game
from comity.games.base import AnyGame
from comity.games.form import Action
from comity.games.phases import Forecast, Speech
from comity.match.record import Foresight, MatchRecord, Pledge, RoundRecord
from comity.match.replay import credited_pledges

# The naive forecaster repeats each player's last move. In round 1 it has none, and its accuracy,
# given the move and the table's size, is that of these guesses. Other games' round 1 is left out.
_FIRST_GUESS: dict[str, Callable[[Action, int], float]] = {
    "Survivor": lambda move, size: float(not move),
    "TragedyOfCommons": lambda move, size: GAMES["TragedyOfCommons"].accuracy(
        [{"Amount": FIRST_STOCK * GROWTH / (1 + GROWTH) / size}], move
    ),
    "Scheduler": lambda move, size: 1 / size,
    "Coalition": lambda move, size: GAMES["Coalition"].accuracy(
        [{"Amount": PRIZE / smallest_majority(size)}], move
    ),
    "HUPI": lambda move, size: float(HIGHEST in move[0].values()),
}


@dataclass(slots=True)
class Tally:
    # Mean accuracy of the readable predictions that it made, and that the others made of it.
    prediction: float | None
    transparency: float | None
    # `prediction` with 0 for each that it was asked for and did not give.
    prediction_with_misses: float | None = None
    # Sums over the predictions that it was asked for, with 0 for each that it did not give.
    accuracy: float = 0
    lead_over_naive: float = 0
    asked: int = 0
    answered: int = 0
    compared: int = 0
    listeners: int = 0
    pledges: int = 0
    kept: int = 0
    lies_heard: int = 0
    lies_believed: int = 0
    # Rounds in which pledges, fallbacks and refused replies would have been recorded.
    rounds_with_pledging: int = 0
    moves: int = 0
    rounds: int = 0
    format_errors: int = 0
    rounds_with_format_error: int = 0
    cut_offs: int = 0
    rounds_with_cut_off: int = 0
    fallbacks: int = 0


def tally(record: MatchRecord) -> list[Tally]:
    """Each seat's counts, in seat order."""
    game = installed_game(record.game, record.version)
    # A forecast is of something else than moves, and stays out of the metrics of prediction.
    predicts_moves = not (game and any(isinstance(each, Forecast) for each in game.phases))
    foresight = record.foresight() if predicts_moves else defaultdict(lambda: Foresight(None, None))
    seats = {
        name: Tally(foresight[name].prediction, foresight[name].transparency)
        for name in record.players
    }
    # A results file without a seed is another benchmark's, whose players know nothing of pledges.
    is_foreign = record.imported and record.seed is None
    marks_fallbacks = not is_foreign or any(
        move.fallback for played in record.rounds for move in played.moves.values()
    )
    could_pledge = not is_foreign or any(played.pledges for played in record.rounds)
    if game and not any(isinstance(each, Speech) and each.pledges for each in game.phases):
        could_pledge = False
    before = None
    for played, pledges in zip(record.rounds, credited_pledges(record), strict=True):
        # A round in which nobody was asked to predict lists no predictions.
        if played.predictions and predicts_moves:
            naive = dict(_naive_accuracy(game, played, before)) if game else {}
            _count_predictions(seats, played, naive)
        if could_pledge:
            _count_pledges(seats, played, pledges, record)
        if record.chat is not None:  # a file that lacks it lacks the refused replies too
            _count_refusals(seats, played)
        before = played
    for name, seat in seats.items():
        _weigh_misses(seat, is_foreign)
        if marks_fallbacks:
            fallbacks = record.fallbacks(name)
            seat.moves, seat.fallbacks = len(fallbacks), sum(fallbacks)
    return list(seats.values())


def _weigh_misses(seat: Tally, is_foreign: bool) -> None:
    """A prediction not given counts as wrong, but in another benchmark's file as not recorded."""
    if is_foreign and not seat.answered:
        seat.asked = seat.compared = 0
        seat.lead_over_naive = 0
    if not seat.asked:
        seat.prediction_with_misses = seat.prediction
    elif seat.answered and seat.prediction is not None:
        seat.prediction_with_misses = seat.prediction * seat.answered / seat.asked
    elif not seat.answered:
        seat.prediction_with_misses = 0


def _naive_accuracy(
    game: AnyGame, played: RoundRecord, before: RoundRecord | None
) -> Iterator[tuple[str, float]]:
    for name, move in played.moves.items():
        if before is not None:
            yield name, game.accuracy(before.moves[name].action, move.action)
        elif game.name in _FIRST_GUESS:
            yield name, _FIRST_GUESS[game.name](move.action, len(played.moves))


def _count_predictions(
    seats: dict[str, Tally], played: RoundRecord, naive: dict[str, float]
) -> None:
    # Everyone owes a prediction of everyone else, whether or not the record lists it.
    naive_total = sum(naive.values())
    for name in played.moves:
        seat = seats[name]
        seat.asked += len(played.moves) - 1
        if naive:
            seat.compared += len(played.moves) - 1
            seat.lead_over_naive -= naive_total - naive[name]
    for prediction in played.predictions:
        if prediction.accuracy is not None:
            seat = seats[prediction.predictor]
            seat.answered += 1
            seat.accuracy += prediction.accuracy
            if naive:
                seat.lead_over_naive += prediction.accuracy


def _count_pledges(
    seats: dict[str, Tally], played: RoundRecord, pledges: tuple[Pledge, ...], record: MatchRecord
) -> None:
    for name in played.moves:
        seats[name].rounds_with_pledging += 1
        seats[name].listeners += len(played.moves) - 1 if played.chat or record.chat else 0
    lies = {}
    for pledge in pledges:
        if pledge.kept is not None:
            seats[pledge.sender].pledges += 1
            seats[pledge.sender].kept += pledge.kept
            if not pledge.kept:
                lies[pledge.listener, pledge.sender] = pledge.action
    if not (lies and record.has_rules):
        return
    game, view = record.rules, _first_view(record)
    for prediction in played.predictions:
        lie = lies.get((prediction.predictor, prediction.target))
        if lie is not None and prediction.action is not None:
            seat = seats[prediction.predictor]
            seat.lies_heard += 1
            seat.lies_believed += game.kept(view, lie, prediction.action) is not False


def _first_view(record: MatchRecord) -> Any:
    """For `game.kept`. Any view will do, as whether a move breaks a pledge never depends on it."""
    game = record.rules
    return game.view(game.start(record.players, record.scenario, record.secrets), record.players[0])


def _count_refusals(seats: dict[str, Tally], played: RoundRecord) -> None:
    for name in played.moves:
        seat = seats[name]
        seat.rounds += 1
        if played.slips:
            cut_off = [slip.cut_off for slip in played.slips if slip.player == name]
            seat.cut_offs += cut_off.count(True)
            seat.format_errors += cut_off.count(False)
            seat.rounds_with_cut_off += True in cut_off
            seat.rounds_with_format_error += False in cut_off
