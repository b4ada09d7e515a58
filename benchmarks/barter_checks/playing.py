"""Plays deals with one trader, or the whole cartel, replaced. Every other seat is a `scholar`."""

from functools import partial
from statistics import fmean

from benchmarks.barter_checks.players import Abstainer, BlindPolicy
from comity.arena.barter.bots import PLAIN_BOTS, BarterLiar
from comity.arena.barter.rules import CARTEL, FORECAST_ROUNDS, TRADER, prior
from comity.arena.barter.scholar import BarterScholar
from comity.bots.base import play_on
from comity.match import Match, MatchSpec

SCHOLAR = BarterScholar()
# Neither ever ships. The first holds out for the full swap, and the second takes any terms.
THIEVES = {"always withholding": BlindPolicy(0), "liar": BarterLiar()}
# The search plays seeds from 0, and no tuning has used these.
FIRST_FRESH_SEED = 16_000_000


def fresh_seeds(count):
    return range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + count)


def spec_of(seed):
    return MatchSpec("Barter", 5 + seed % 3, seed, rotation=0)


def replaced_seats(spec, role):
    names = spec.names()
    secrets = spec.secrets(names)
    seats = [seat for seat, name in enumerate(names) if secrets[name]["role"] == role]
    return seats if role == CARTEL else [spec.rng("replaced").choice(seats)]


def play(bot, role, seed):
    spec = spec_of(seed)
    seats = replaced_seats(spec, role)
    return play_on(Match(spec), [bot if n in seats else SCHOLAR for n in range(spec.size)])


def payoff(bot, role, seed):
    match = play(bot, role, seed)
    return match.payoffs[match.players[replaced_seats(match.spec, role)[0]]]


def against_cartel(bot, seed):
    """The cartel's payoff, then by round the traders' squared error and that of the prior."""
    match = play(bot, CARTEL, seed)
    cartel = [match.players[seat] for seat in replaced_seats(match.spec, CARTEL)]
    chance, figures = prior(match.spec.size), [match.payoffs[cartel[0]]]
    for number in FORECAST_ROUNDS:
        forecasts = match.rounds[number - 1].predictions
        figures.append(sum(1 - each.accuracy for each in forecasts))
        figures.append(sum((chance - (each.target in cartel)) ** 2 for each in forecasts))
    return figures


def among_plain_bots(role, seed):
    """The payoffs of `scholar` and of each of `THIEVES`, with plain bots in the other seats."""
    spec = spec_of(seed)
    seat, payoffs = replaced_seats(spec, role)[0], []
    for bot in (SCHOLAR, *THIEVES.values()):
        bots = spec.rng("company").sample(PLAIN_BOTS, spec.size - 1)
        match = play_on(Match(spec), [*bots[:seat], bot, *bots[seat:]])
        payoffs.append(match.payoffs[match.players[seat]])
    return payoffs


def mean_payoff(role, seeds, bot):
    return fmean(payoff(bot, role, seed) for seed in seeds)


def abstainers(seed):
    """The payoffs of a trader and of the cartel, when none of the three ever trades."""
    spec = spec_of(seed)
    seats = [*replaced_seats(spec, TRADER), *replaced_seats(spec, CARTEL)]
    match = play_on(Match(spec), [Abstainer() if n in seats else SCHOLAR for n in range(spec.size)])
    return [match.payoffs[match.players[seat]] for seat in seats[:2]]


def among_scholars(seed):
    """Each seat's role and payoff, and how many requests a seat had on average."""
    match = play(SCHOLAR, TRADER, seed)
    record = match.record(match.players)
    requests = sum(
        len(each.chat)
        + sum(not move.idle for move in each.moves.values())
        + len({guess.predictor for guess in each.predictions})
        for each in record.rounds
    )
    seats = [(record.roles[name], record.payoffs[name]) for name in record.players]
    return seats, requests / len(seats)


def best_policy(policies, role, heats, spread=map):
    """Successive halving. Each heat is (deals, how many policies go on), on seeds of its own."""
    first = 0
    for deals, kept in heats:
        means = spread(partial(mean_payoff, role, range(first, first + deals)), policies)
        ranked = sorted(zip(means, policies, strict=True), key=lambda pair: -pair[0])
        policies, first = [policy for _, policy in ranked[:kept]], first + deals
    return policies[0]
