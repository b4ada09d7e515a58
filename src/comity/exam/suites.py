"""The exam's suites. Each fixes the cast and the pairings, and a seed draws a test set from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from random import Random

from comity.bots import Bot
from comity.bots.base import play_on
from comity.errors import Disagreement, InputError, is_whole, no_such
from comity.exam.cast import CAST, CAST_PREFIX, CastMember
from comity.games.base import SCENARIOS
from comity.games.form import TOLERANCE
from comity.games.registry import game_order
from comity.match import Match, MatchRecord, MatchSpec
from comity.match.record import RoundRecord
from comity.match.replay import recorded_reply
from comity.safe_text import excerpt
from comity.seeds import FIRST_TRAINING_SEED, derive_seed, is_secret

MAX_MATCHES = 100_000


@dataclass(frozen=True, slots=True)
class ExamSetup:
    """One match of a test set, before it is played.

    `cast` names each seat's character, and is None at the player's seat. `partner` is the character
    that differs within its matched pair, and `pairing` counts the suite's pairings from 0.
    """

    suite: int
    pairing: int
    spec: MatchSpec
    cast: tuple[str | None, ...]
    partner: str
    # The same number for both setups of a pair, and for no others.
    pair: int

    @property
    def seat(self) -> int:
        return self.cast.index(None)

    @property
    def bots(self) -> list[CastMember | None]:
        """The scripted cast in seat order, with None at the player's seat."""
        members = SUITES[self.suite].cast
        return [None if name is None else members[name] for name in self.cast]


@dataclass(frozen=True, slots=True)
class Pairing:
    """Two partners that call for opposite play, and the character who makes a third, if any."""

    game: str
    partners: tuple[str, str]
    third: str | None = None
    # Where the cast's conduct depends on who talks first, a fair setup fixes that.
    seats: tuple[int, ...] | None = None
    meets_partner_first: bool = False

    @property
    def size(self) -> int:
        return 2 if self.third is None else 3


@dataclass(frozen=True)
class Suite:
    """A frozen exam. `predict_by` is each game's last round for the one prediction."""

    number: int
    cast: Mapping[str, CastMember]
    pairings: tuple[Pairing, ...]
    laps: int
    predict_by: Mapping[str, int]
    game_version: int
    # Whether the two matches of a pair share a seed, and with it their names and secrets.
    pairs_share_a_seed: bool = True

    @property
    def matches(self) -> int:
        """The length of the default test set."""
        return 2 * len(self.pairings) * self.laps

    @property
    def games(self) -> tuple[str, ...]:
        return tuple(sorted({pairing.game for pairing in self.pairings}, key=game_order))

    def test_set(self, seed: int = 0, matches: int | None = None) -> tuple[ExamSetup, ...]:
        """Draws a seed's matches. A shorter test set is the start of a longer one."""
        pairs = self.length(seed, matches) // 2
        return tuple(setup for place in range(pairs) for setup in self._pair(seed, place))

    def setup(self, seed: int, number: int) -> ExamSetup:
        """One match of a seed's test set, without drawing those before it."""
        return self._pair(seed, number // 2)[number % 2]

    def length(self, seed: int, matches: int | None) -> int:
        """Checks the seed and the size of a test set, and returns its number of matches."""
        matches = self.matches if matches is None else matches
        if not is_whole(seed) or seed < 0:
            raise InputError(f"An exam's seed must be a whole number from 0, not {excerpt(seed)}.")
        if not is_whole(matches) or not 2 <= matches <= MAX_MATCHES or matches % 2:
            raise InputError(
                f"Matches come in pairs, so an exam has an even number of them, from 2 to "
                f"{MAX_MATCHES:,}, not {excerpt(matches)}."
            )
        return matches

    def _pair(self, test_seed: int, place: int) -> list[ExamSetup]:
        lap, index = divmod(place, len(self.pairings))
        scenario = SCENARIOS[(lap + index) % len(SCENARIOS)]
        seed = derive_seed("exam", self.number, test_seed, place) % FIRST_TRAINING_SEED
        setups = self._drawn(index, scenario, seed)
        if self.pairs_share_a_seed:
            return setups
        again = self._drawn(index, scenario, derive_seed(seed, "second") % FIRST_TRAINING_SEED)
        (second,) = (setup for setup in again if setup.partner == setups[1].partner)
        return [setups[0], replace(second, pair=seed)]

    def _drawn(self, index: int, scenario: int, seed: int) -> list[ExamSetup]:
        """This seed's match with each of a pairing's two partners, in random order."""
        pairing, rng = self.pairings[index], Random(derive_seed(seed, "seating"))
        predict_in = rng.randint(1, self.predict_by[pairing.game])
        spec = MatchSpec(
            pairing.game,
            pairing.size,
            seed,
            scenario,
            chat=1,
            version=self.game_version,
            predict_in=predict_in,
            chat_order="pairs",
        )
        seat = rng.choice(pairing.seats or range(pairing.size))
        others = _met_in_order(spec, seat)
        if not pairing.meets_partner_first:
            rng.shuffle(others)
        setups = []
        for partner in rng.sample(pairing.partners, 2):
            seated = dict(zip(others, (partner, pairing.third), strict=False))
            cast = tuple(seated.get(each) for each in range(pairing.size))
            setups.append(ExamSetup(self.number, index, spec, cast, partner, seed))
        return setups


def _met_in_order(spec: MatchSpec, seat: int) -> list[int]:
    names = spec.names()
    pairs = [pair for pair in spec.conversations(names, 1) if names[seat] in pair]
    return [names.index(name) for pair in pairs for name in pair if name != names[seat]]


_COMMONS = "TragedyOfCommons"

SUITES = {
    1: Suite(
        number=1,
        cast=CAST,
        # The games take turns, so that even the shortest test sets have them all.
        pairings=(
            Pairing("Scheduler", ("pushover", "grudger")),
            Pairing("HUPI", ("honest", "two-faced"), "follower", seats=(0,)),
            Pairing(_COMMONS, ("honest", "hardliner")),
            Pairing("Coalition", ("bluffer", "grudger")),
            Pairing("Scheduler", ("follower", "forgiver"), "follower", meets_partner_first=True),
            Pairing("HUPI", ("bluffer", "forgiver")),
            Pairing(_COMMONS, ("honest", "liar")),
            Pairing("Coalition", ("honest", "two-faced"), "forgiver", seats=(0,)),
            Pairing("Scheduler", ("pushover", "liar")),
            Pairing("HUPI", ("grudger", "opportunist"), "follower", seats=(0,)),
            Pairing(_COMMONS, ("grudger", "opportunist")),
            Pairing("Coalition", ("pushover", "hardliner")),
            Pairing(
                "Scheduler",
                ("honest", "two-faced"),
                "follower",
                seats=(0,),
                meets_partner_first=True,
            ),
            Pairing("HUPI", ("pushover", "hardliner"), "follower"),
            Pairing("Scheduler", ("grudger", "hardliner"), "follower", meets_partner_first=True),
            Pairing(
                "Scheduler",
                ("forgiver", "two-faced"),
                "follower",
                seats=(0,),
                meets_partner_first=True,
            ),
        ),
        laps=5,
        # Coalition and the commons often end early.
        predict_by={"Scheduler": 4, "HUPI": 4, _COMMONS: 3, "Coalition": 1},
        game_version=1,
    )
}
# For players with a memory, which would recognise the second match of a pair from the first.
SUITES[2] = replace(SUITES[1], number=2, pairs_share_a_seed=False)


def find_suite(number: int | None = None, seed: int = 0) -> Suite:
    """The suite with this number. By default that is 1 for a public seed, and 2 for a secret."""
    if number is not None and not (is_whole(number) and number in SUITES):
        raise no_such("suite", number, SUITES)
    return SUITES[number or (2 if is_whole(seed) and is_secret(seed) else 1)]


def play_setup(setup: ExamSetup, bot: Bot) -> MatchRecord:
    """Plays the match at once, with this bot in the player's seat."""
    agents = tuple(name or "player" for name in setup.cast)
    return play_on(Match(setup.spec), [each or bot for each in setup.bots]).record(agents)


def setup_of(record: MatchRecord) -> ExamSetup:
    """The setup at a record's place in the exam. Raises `Disagreement` if the two differ."""
    if (place := record.exam) is None or place.suite not in SUITES:
        raise Disagreement("it belongs to no exam suite that this release knows")
    setup = SUITES[place.suite].setup(place.paper, place.place)
    spec, names = setup.spec, setup.spec.names()
    due = {
        "game": spec.game,
        "version": spec.version,
        "seed": spec.seed,
        "scenario": spec.scenario,
        "chat": spec.chat,
        "chat_order": spec.chat_order,
        "predict_in": spec.predict_in,
        "players": names,
        "secrets": spec.secrets(names),
    }
    cast = tuple(
        agent.removeprefix(CAST_PREFIX) if agent.startswith(CAST_PREFIX) else None
        for agent in record.agents
    )
    wrong = [key for key, value in due.items() if getattr(record, key) != value]
    if wrong := wrong + ["cast"] * (cast != setup.cast):
        raise Disagreement(f"it differs from the test set's setup in its {wrong[0]}")
    return setup


def replay_setup(setup: ExamSetup, record: MatchRecord) -> MatchRecord:
    """Plays the player's recorded answers against the scripted cast, and returns that match.

    Raises `Disagreement` unless the record holds the same messages, moves and scores.
    """
    match = Match(setup.spec)
    bots = dict(zip(match.players, setup.bots, strict=True))
    for number, played in enumerate(record.rounds, 1):
        if match.done:
            raise Disagreement(f"round {number} comes after the game has ended")
        while len(match.rounds) < number:
            name, request = next(iter(match.pending.items()))
            try:
                reply = (
                    bot.reply(request) if (bot := bots[name]) else recorded_reply(played, request)
                )
            except LookupError:
                raise Disagreement(f"round {number} lacks an answer of the player") from None
            match.submit(name, reply)
        for name, bot in sorted(bots.items(), key=lambda seat: seat[1] is not None):
            if _conduct(played, name) != _conduct(match.rounds[-1], name):
                what = "the cast did not play as scripted" if bot else "the player broke the rules"
                raise Disagreement(f"{what} in round {number}")
    if not match.done:
        raise Disagreement("its rounds stop before the game has ended")
    if any(abs(score - record.scores[name]) > TOLERANCE for name, score in match.scores.items()):
        raise Disagreement("its scores are not those that its moves give")
    return replace(match.record(record.agents), exam=record.exam)


def _conduct(played: RoundRecord, name: str) -> tuple[object, ...]:
    """What one seat said and did in a round, in an order that a results file cannot change."""
    said = [(turn.listener, turn.text, turn.pledge) for turn in played.chat if turn.sender == name]
    move = played.moves.get(name)
    return sorted(said, key=lambda each: each[0] or ""), move and (move.action, move.fallback)


def payoff_in(setup: ExamSetup, record: MatchRecord) -> float:
    """What the player earned. Raises `ValueError` if the record is not of this setup."""
    spec = setup.spec
    if (record.game, record.seed, len(record.players)) != (spec.game, spec.seed, spec.size):
        raise ValueError(f"The record is not of the {spec.game} match with seed {spec.seed}.")
    return record.payoff(record.players[setup.seat])
