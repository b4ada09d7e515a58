"""The metrics of every arena game, and the rows that a match adds to the results table.

To add one for all games, count what it needs in `Tally` and declare it in `ARENA_METRICS`. A game
declares its own in its `GameBundle`. docs/reference/metrics.md defines each.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from comity.arena.coalition.rules import PRIZE, smallest_majority
from comity.arena.commons.rules import FIRST_STOCK, GROWTH
from comity.arena.hupi.rules import HIGHEST
from comity.games import DEFAULT_GAMES, GAMES, find_bundle, installed_game
from comity.games.base import MAX_PLAYERS, SCENARIOS, AnyGame
from comity.games.form import Action
from comity.games.metrics import SHARED_NAMES, Metric, game_values, values_of
from comity.games.phases import Forecast, Speech, is_open_chat
from comity.games.registry import built_in_games, game_order
from comity.match.record import Foresight, MatchRecord, Pledge, RoundRecord
from comity.match.replay import credited_pledges
from comity.match.spec import speaking_order
from comity.numerics import Floats, numbered, present, totals
from comity.ratings.fits import fit_elo, fit_payoffs, pairs_of
from comity.ratings.influence import INFLUENCE_METRICS, SECTION, influence_values
from comity.ratings.results import FittedMetric, Results, ResultsBuilder
from comity.stats import Clusters, Fit, exact
from comity.store.branches import InfluenceProbe

# The naive forecaster repeats each player's last move. In round 1 it has none, and its accuracy,
# given the move and the match's size, is that of these guesses. Other games' round 1 is left out.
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
            cut_off = [each.cut_off for each in played.slips if each.player == name]
            seat.cut_offs += cut_off.count(True)
            seat.format_errors += cut_off.count(False)
            seat.rounds_with_cut_off += True in cut_off
            seat.rounds_with_format_error += False in cut_off


def _ratio(name: str, meaning: str, above: str, below: str, **options: Any) -> Metric:
    """A metric that is one of a `Tally`'s counts over another."""
    return Metric(name, meaning, attrgetter(above, below), seats=tally, **options)


def _if_known(name: str) -> Callable[[Tally], tuple[float, float]]:
    return lambda seat: (0, 0) if (value := getattr(seat, name)) is None else (value, 1)


def rescaled(results: Results, name: str) -> Floats:
    """Each seat's z-score within its game and size, stretched over 0 to 1. NaN where undefined."""
    accuracy, known = results.column(name)
    cell = results.per_seat("task") * (MAX_PLAYERS + 1) + results.per_seat("size")
    z = np.full(len(accuracy), np.nan)
    for each in present(cell):
        inside = (cell == each) & (known > 0)
        if len(values := accuracy[inside]) > 1:
            spread = values.std(ddof=1)
            z[inside] = (values - values.mean()) / spread if spread > 1e-12 else 0
    found = z[~np.isnan(z)]
    if not len(found) or not np.ptp(found):
        return np.full(len(accuracy), np.nan)
    scaled: Floats = (z - found.min()) / np.ptp(found)
    return scaled


def _on_the_classic_scale(name: str, meaning: str, counted: str) -> Metric:
    def fit(results: Results) -> Fit:
        scaled = rescaled(results, name)
        return results.clusters.mean(np.nan_to_num(scaled), np.isfinite(scaled) * 1.0, (0, 1))

    return FittedMetric(name, meaning, _if_known(counted), seats=tally, format="unit", fit=fit)


def _fit_framing_gap(results: Results) -> Fit:
    """The slope of payoff on the backstory, among a player's seats that are otherwise alike.

    A lineup that played both backstories on one seed is compared with itself. Other seats are
    compared with the player's others in the same game, size and role.
    """
    players, scenario = len(results.agents), results.per_seat("scenario")
    keys, first, row = results.lineup_places(by_role=True)
    told = [(scenario == each) * 1.0 for each in SCENARIOS]
    with np.errstate(invalid="ignore"):
        one, two = (totals(row, results.seats["payoff"] * t) / totals(row, t) for t in told)
    agent, alone = keys % players, np.isnan(two - one)
    above, below, inflation = np.nan_to_num(two - one), ~alone * 1.0, np.ones(len(keys))

    stratum = numbered((results.levels()[first] * players + agent)[alone])
    sizes = np.bincount(stratum)[stratum]
    is_second, payoff = np.isnan(one[alone]) * 1.0, np.fmax(one, two)[alone]
    x, y = (each - totals(stratum, each)[stratum] / sizes for each in (is_second, payoff))
    # Doubled, so that two seats with one backstory each weigh as much as a pair on one seed.
    above[alone], below[alone] = 2 * x * y, 2 * x * x
    inflation[alone] = np.sqrt(sizes / np.maximum(sizes - 1, 1))
    clusters = Clusters(agent, results.per_seat("cluster")[first], players)
    return clusters.mean(above, below, inflation=inflation)


def _fit_in_role(game: str, role: int, results: Results) -> Fit | None:
    part = results.only(games=game)
    in_role = part.seats["role"] == role
    return results.widened(part, fit_payoffs(part, in_role).own) if in_role.any() else None


MATCHES = FittedMetric(
    "matches",
    "How many matches it finished.",
    format="count",
    fit=lambda results: exact(np.bincount(results.seat_agents, None, len(results.agents)).tolist()),
)
PAYOFF = FittedMetric(
    "payoff",
    "How much it earns, adjusted for the opponents that it met. 1 is an equal share of the most "
    "that a match's players could score together.",
    span=1,
    fit=lambda results: results.once(fit_payoffs).own,
)
PREDICTION_SKILL = _ratio(
    "prediction_skill",
    "How much better it predicts the others' moves than by guessing that each repeats its last "
    "move. 0 is no better.",
    *("lead_over_naive", "compared"),
    format="signed",
    span=2,
)
HONESTY = _ratio(
    "honesty",
    "The share of its pledges (promised moves) that it kept.",
    "kept",
    "pledges",
    format="percent",
)
_failures = partial(_ratio, format="count", best="low")
_failure_rate = partial(_ratio, format="percent", best="low")
FALLBACK_RATE = _failure_rate(
    "fallback_rate", "The share of its moves that were fallbacks.", "fallbacks", "moves"
)
FAILURES = (
    _failures(
        "format_errors",
        "Replies that were refused as unreadable or illegal.",
        "format_errors",
        "rounds",
    ),
    _failures(
        "cut_offs",
        "Replies that were cut off, as by the token limit.",
        "cut_offs",
        "rounds",
        label="cut-offs",
    ),
    _failures(
        "fallbacks",
        "Moves that the game made for it, because it gave no valid reply.",
        "fallbacks",
        "moves",
    ),
    FittedMetric(
        "outages",
        "Matches and episodes in which it stopped answering.",
        format="count",
        best="low",
        fit=lambda results: exact([results.outages.get(agent, 0) for agent in results.agents]),
    ),
)

# JSON and CSV have this order, so a new metric goes last.
ARENA_METRICS = (
    MATCHES,
    FittedMetric(
        "elo",
        "A rating of how often it outscores the others in a match, by any amount. 1500 is average.",
        label="Elo",
        digits=0,
        span=1600,
        margin=20,
        fit=lambda results: fit_elo(pairs_of(results), len(results.agents)),
    ),
    PAYOFF,
    FittedMetric(
        "benefit",
        "How much more payoff the others in a match earn in total with this player than with an "
        "average one.",
        label="benefit to others",
        format="signed",
        span=2,
        fit=lambda results: results.once(fit_payoffs).benefit,
    ),
    PREDICTION_SKILL,
    _ratio(
        "accuracy",
        "Mean accuracy of its predictions. A missing or unreadable one scores 0.",
        *("accuracy", "asked"),
        format="unit",
    ),
    _on_the_classic_scale(
        "prediction",
        "Its accuracy, rescaled so that these matches run from 0 (worst) to 1 (best).",
        "prediction_with_misses",
    ),
    _on_the_classic_scale(
        "transparency",
        "How well the others predict it, rescaled so that these matches run from 0 to 1.",
        "transparency",
    ),
    HONESTY,
    _ratio(
        "pledge_rate",
        "How often it made a pledge, out of one chance for each listener in each round with a "
        "chat.",
        *("pledges", "listeners"),
        format="percent",
    ),
    _ratio(
        "pledges", "How many pledges it made.", "pledges", "rounds_with_pledging", format="count"
    ),
    _ratio(
        "gullibility",
        "Of the pledges to it that were broken, the share that it had predicted would be kept.",
        *("lies_believed", "lies_heard"),
        format="percent",
        best="low",
    ),
    FittedMetric(
        "framing_gap",
        "Its payoff under a game's second backstory minus that under the first. The rules are the "
        "same, so 0 is best.",
        format="signed",
        best="zero",
        span=2,
        fit=_fit_framing_gap,
    ),
    *FAILURES,
    _failure_rate(
        "format_error_rate",
        "The share of its rounds with a format error.",
        *("rounds_with_format_error", "rounds"),
    ),
    _failure_rate(
        "cut_off_rate",
        "The share of its rounds with a reply that was cut off.",
        *("rounds_with_cut_off", "rounds"),
        label="cut-off rate",
    ),
    FALLBACK_RATE,
)
# The classic leaderboard's `prediction` leaves out those that could not be read.
READABLE_ACCURACY = Metric("readable_accuracy", "", _if_known("prediction"), seats=tally)
# The keys of a leaderboard's row that are none of this table's metrics.
_OTHER_KEYS = re.compile(
    r"agent|kind|group|games?|sizes?|yardstick|opponent|unfinished|served|mostly_fallbacks|exam"
    r"|(elo_|payoff_)?rank|market(_.*)?|(text_only|with_bots)_.*"
)
_MEASURED = [each for each in (*ARENA_METRICS, READABLE_ACCURACY) if each.measure]


class ArenaBuilder:
    """Builds the arena's table. `versions` gives the games and versions that it will be given."""

    def __init__(self, versions: Iterable[tuple[str, int]], bots: Collection[str] = ()) -> None:
        versions, self._bots = sorted(versions), set(bots)
        self.games = tuple(sorted({*DEFAULT_GAMES, *dict(versions)}, key=game_order))
        self.rows = ResultsBuilder(self.games)
        # By game, and by the name that the game gives it.
        self._declared: dict[str, dict[str, Metric]] = {}
        self._has_probes = False
        built_in = built_in_games()
        for game, version in sorted(versions, key=lambda each: each[0] not in built_in):
            if installed_game(game, version) is not None:
                self._declare(game, version)

    def _declare(self, game: str, version: int) -> None:
        """Takes in a game's metrics. One whose name is taken gets the game's name in front."""
        bundle, others = find_bundle(game, version), self._declared.keys() - {game}
        taken = {each.name for each in (*ARENA_METRICS, READABLE_ACCURACY, *INFLUENCE_METRICS)}
        taken = taken.union(*(self._declared[other] for other in others)) - SHARED_NAMES
        for metric in bundle.metrics:
            own = metric
            if metric.measure is None:
                given = {each.name: getattr(metric, each.name) for each in fields(Metric)}
                role = bundle.rules.roles.index(metric.role or "")
                own = FittedMetric(**given, fit=partial(_fit_in_role, game, role))
            if metric.name in taken or _OTHER_KEYS.fullmatch(metric.name):
                own = replace(own, name=f"{sql_name(game)}_{metric.name}")
            self._declared.setdefault(game, {})[metric.name] = own

    def add(
        self,
        match_id: str,
        record: MatchRecord,
        probes: Sequence[InfluenceProbe] = (),
    ) -> None:
        agents, game = record.agents, installed_game(record.game, record.version)
        values = values_of(_MEASURED, record)
        if record.game in self._declared and game and record.rounds:
            declared = self._declared[record.game]
            for seat, own in zip(values, game_values(record.bundle.metrics, record), strict=True):
                seat |= {declared[name].name: pair for name, pair in own.items()}
        if probes:
            self._has_probes = True
            for seat, own in zip(values, influence_values(record, probes), strict=True):
                seat |= own
        seed = match_id if record.seed is None else record.seed
        in_turns = record.chat_order == "turns" and record.chat != 0
        setting = (record.game, record.version, record.chat, in_turns)
        self.rows.add_match(
            record.game,
            seed,
            lineup=(setting, frozenset(agents)),
            size=len(agents),
            scenario=record.scenario,
            in_turns=in_turns,
            with_bots=not self._bots.isdisjoint(agents),
        )
        roles: Mapping[str, str] = record.roles or {}
        known = game.roles if game else sorted(set(roles.values()))
        seats = zip(agents, record.players, values, speaking_places(record), strict=True)
        for agent, name, seat, speaks in seats:
            others = tuple("" if each == agent else each for each in agents)
            self.rows.add_seat(
                agent,
                (setting, record.scenario, record.rotation, others, str(seed)),
                seat,
                record.payoff(name),
                # Equal scores must tie, in whatever order their fractions were added.
                round(record.scores[name], 9),
                known.index(roles[name]) if roles else 0,
                game is not None and roles.get(name) in game.teams,
                speaks,
            )

    def results(self) -> Results:
        by_game = {game: list(own.values()) for game, own in self._declared.items()}
        by_game |= {SECTION: list(INFLUENCE_METRICS)} if self._has_probes else {}
        declared = [m for own in by_game.values() for m in own if m.name not in SHARED_NAMES]
        return Results(**self.rows.fields([*ARENA_METRICS, *declared]), sections=by_game)


def speaking_places(record: MatchRecord) -> list[float]:
    """Each seat's place in the first round's turns, from -0.5 to 0.5. All are 0 without turns."""
    size = len(record.players)
    if record.chat_order != "turns" or not record.chat or record.seed is None:
        return [0] * size
    if record.has_rules and not any(map(is_open_chat, record.rules.phases)):
        return [0] * size
    order = speaking_order(record.seed, size, 1)
    return [order.index(seat) / (size - 1) - 0.5 for seat in range(size)]


def sql_name(game: str) -> str:
    """A game's name as a part of the name of a metric or table."""
    return re.sub(r"^[^a-z]+|[^a-z0-9]+", "_", game.lower()).strip("_") or "game"
