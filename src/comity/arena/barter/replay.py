"""Barter's replay: who dealt with whom, who shipped, whose reports were false, who was suspected.

The spectator sees all that was done and said, but nothing that names the cartel: huddles, private
lists and reasoning would, and so would showing who made a forecast. A seat's own view does not
tell a lost shipment from a withheld one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from comity.arena.barter.audit import Audit, CheckedReport
from comity.arena.barter.rules import (
    ACCUSE,
    PARTNERS,
    VOUCHES,
    Haggle,
    Meeting,
    Noticeboard,
    names_in,
    offer_in,
    reports_in,
)
from comity.games.replay_view import (
    SPECTATOR,
    Badge,
    Bubble,
    CallLink,
    Card,
    Columns,
    Content,
    Fold,
    Grid,
    Group,
    Highlight,
    Key,
    Line,
    Name,
    Note,
    Quote,
    ReplayView,
    Row,
    Section,
    SeenBy,
    Square,
    Tone,
)
from comity.match.record import ChatTurn, MatchRecord

# Each differs from the others in shape as well as in colour.
_SHIPPED = Square("✓", "shipped", "good")
_ROBBED = Square("✕", "took the goods", "bad")
_EMPTY_HANDED = Square("○", "withheld, and got nothing", "warn")
_LOST = Square("↓", "shipped, and lost on the way", "warn")
_NO_DEAL = Square("\xa0", "no deal")
_LISTED = Square("●", "listed as a partner", "good")
_UNLISTED = Square("·", "left off the list")
_ACCUSED = Square("!", "accused", "bad")
_CHANCE = Square("50", "% chance that it is in the cartel", "warn")
_OWN = "\N{RIGHT SINGLE QUOTATION MARK}s"


class BarterReplay(ReplayView):
    def rounds(self, record: MatchRecord) -> Iterator[Content]:
        pages = _Pages(record)
        for number in range(1, len(record.rounds) + 1):
            yield (
                Columns(pages.dealings(number), pages.posts(number)),
                pages.talks(number),
                pages.suspicion(number),
            )

    def highlights(self, record: MatchRecord) -> Iterator[Highlight]:
        if false := [each.round for each in Audit(record).reports() if not each.true]:
            text = f"{len(false)} of its reports {'was' if len(false) == 1 else 'were'} false."
            yield Highlight("The most false reports", len(false), text, false[0])


class _Pages:
    """One match, sorted by round and player. Each public method gives one part of a round."""

    def __init__(self, record: MatchRecord) -> None:
        audit = Audit(record)
        self._record = record
        self._numbers = range(1, len(record.rounds) + 1)
        self._met = {
            (each.round, name): each for name, own in audit.end.meetings.items() for each in own
        }
        self._posts = {
            (number, turn.sender): turn
            for number, played in enumerate(record.rounds, 1)
            for turn in played.chat
            if turn.phase == Noticeboard.name
        }
        self._reports: dict[tuple[int, str], list[CheckedReport]] = defaultdict(list)
        for report in audit.reports():
            self._reports[report.round, report.reporter].append(report)
        # By round and target, and then by forecaster.
        self._forecasts: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
        for each in audit.forecasts():
            if each.probability is not None:
                self._forecasts[each.round, each.target][each.forecaster] = each.probability

        rows = [
            SeenBy([name, SPECTATOR], Row(name, [self._deal(n, name) for n in self._numbers]))
            for name in record.players
        ]
        self._dealings = Grid("Dealings", rows, scores=True)
        self._lost = {(deal.round, name) for name, deal, _ in audit.deals() if audit.was_lost(deal)}
        losses = (
            Row(name, [self._loss(n, name) for n in self._numbers]) for name in record.players
        )
        self._losses = None
        if record.rules.view(audit.end, record.players[0]).economy.loss:
            self._losses = SeenBy(
                SPECTATOR,
                Note("Shipments that were lost, which no player is told of."),
                Grid("Lost shipments", losses),
                Key(_LOST),
            )
        self._suspicions = {name: self._suspicion_of(name) for name in record.players}
        means = (Row(name, [self._mean(n, name) for n in self._numbers]) for name in record.players)
        self._mean_forecasts = Grid("Mean forecast", means)

    def dealings(self, number: int) -> Card:
        return Card(
            "Who dealt with whom",
            Note(
                "A column is a round. Each letter is a partner, and its mark is what the "
                f"row{_OWN} player did."
            ),
            self._dealings,
            Key(_SHIPPED, _ROBBED, _EMPTY_HANDED, _NO_DEAL),
            self._losses,
            Group(f"Round {number}", (self._deeds(number, name) for name in self._record.players)),
        )

    def posts(self, number: int) -> Card:
        posts = (self._post(number, name) for name in self._record.players)
        return Card(f"Posts at the start of round {number}", posts)

    def talks(self, number: int) -> Section:
        played = self._record.rounds[number - 1]
        talks: dict[object, list[ChatTurn]] = defaultdict(list)
        for turn in played.chat:
            if turn.listener:
                talks[turn.phase, frozenset((turn.sender, turn.listener))].append(turn)
        refused = (
            SeenBy(name, Fold(f"{name}{_OWN} refused replies", "\n".join(reasons)))
            for name in self._record.players
            if (reasons := [each.reason for each in played.slips if each.player == name])
        )
        cards = (self._talk(number, messages) for messages in talks.values())
        return Section("In private", Columns(cards), refused)

    def suspicion(self, number: int) -> Section:
        played = self._record.rounds[number - 1]
        reasons = played.prediction_reasoning
        own = (
            SeenBy(
                name,
                Card(
                    Name(name),
                    grid,
                    Fold(f"{name}{_OWN} reasons for this forecast", reasons.get(name, "")),
                    [CallLink(each) for each in played.predictions if each.predictor == name][:1],
                ),
            )
            for name, grid in self._suspicions.items()
        )
        together = Card(
            "The traders together",
            Note(f"Only traders forecast, so each one{_OWN} suspicion is shown with the roles."),
            self._mean_forecasts,
        )
        return Section(
            "Who suspected whom",
            Note("A column is a round."),
            Key(SeenBy(self._record.players, _LISTED, _UNLISTED, _ACCUSED), _CHANCE),
            Columns(own, SeenBy(SPECTATOR, together)),
        )

    def _deal(self, number: int, name: str) -> Square | None:
        if (met := self._met.get((number, name))) is None:
            return None
        kind, words = _deed(name, met)
        return Square(met.partner[0], words, kind.tone, kind.text.strip())

    def _loss(self, number: int, sender: str) -> Square | None:
        if (number, sender) not in self._lost:
            return None
        receiver = self._met[number, sender].partner
        return Square(
            receiver[0], f"{sender}{_OWN} lots for {receiver} were lost.", _LOST.tone, _LOST.text
        )

    def _deeds(self, number: int, name: str) -> Content:
        """What a pair did, given once, under the one that has the earlier seat."""
        if (met := self._met.get((number, name))) is None:
            return SeenBy([name, SPECTATOR], Note(f"{name} met nobody. "))
        pair, seat = (name, met.partner), self._record.players.index
        if seat(met.partner) < seat(name):
            return None
        if met.terms is None:
            move = self._record.rounds[number - 1].moves[name]
            fallback = Badge("! fallback", "warn") if move.fallback else None
            own = SeenBy([name, SPECTATOR], fallback, CallLink(move))
            return SeenBy([*pair, SPECTATOR], Line(Badge(f"{_deed(name, met)[1]} "), own))
        return SeenBy([*pair, SPECTATOR], [self._shipment(number, side) for side in pair])

    def _shipment(self, number: int, sender: str) -> Line:
        """One side of a deal. Its sender sees what was sent, and its receiver what came."""
        met, move = self._met[number, sender], self._record.rounds[number - 1].moves[sender]
        kind, words = _deed(sender, met)
        fallback = Badge("! fallback", "warn") if move.fallback else None
        lost = Badge("They were lost on the way. ", "warn")
        came = "the lots" if self._met[number, met.partner].received else "nothing"
        return Line(
            SeenBy([sender, SPECTATOR], Badge(f"{words} ", kind.tone), fallback, CallLink(move)),
            SeenBy(SPECTATOR, lost) if (number, sender) in self._lost else None,
            SeenBy([met.partner, SPECTATOR], Badge(f"{met.partner} got {came} from {sender}. ")),
        )

    def _post(self, number: int, name: str) -> Group:
        post = self._posts[number, name]
        vouches, partners = (", ".join(names_in(post.data, key)) for key in (VOUCHES, PARTNERS))
        return Group(
            Name(name),
            Quote(post.text),
            map(_report, self._reports[number, name]),
            Line(vouches and Badge(f"vouches for {vouches}")),
            SeenBy(
                name,
                partners and Note(f"Privately lists {partners}"),
                Fold(f"{name}{_OWN} reasoning", post.reasoning),
            ),
            SeenBy([name, SPECTATOR], CallLink(post)),
        )

    def _talk(self, number: int, messages: Sequence[ChatTurn]) -> Content:
        first = messages[0]
        pair = first.sender, first.listener or ""
        is_haggle = first.phase == Haggle.name
        if any(turn.text or turn.data for turn in messages):
            viewers = [*pair, SPECTATOR] if is_haggle else [*pair]
        elif not (viewers := [turn.sender for turn in messages if turn.reasoning]):
            return None
        parts: list[Content] = [_bubble(turn, turn.sender != first.sender) for turn in messages]
        for name in pair if is_haggle else ():
            why = f"Why {name} {'shipped' if self._met[number, name].shipped else 'withheld'}"
            reasoning = self._record.rounds[number - 1].moves[name].reasoning
            parts.append(SeenBy(name, Fold(why, reasoning)))
        title = Name(pair[0]), " and ", Name(pair[1]), f" {first.phase}"
        return SeenBy(viewers, Card(title, parts))

    def _suspicion_of(self, name: str) -> Grid:
        rows = (
            Row(other, [self._stance(number, name, other) for number in self._numbers])
            for other in self._record.players
            if other != name
        )
        return Grid(f"{name}{_OWN} suspicion", rows)

    def _stance(self, number: int, name: str, other: str) -> Square:
        """How a seat's post treated another. In a round with a forecast, it is the sign."""
        data = self._posts[number, name].data
        stance = _LISTED if other in names_in(data, PARTNERS) else _UNLISTED
        if any(about == other and not claim.received for about, claim in reports_in(data)):
            stance = _ACCUSED
        if (chance := self._forecasts[number, other].get(name)) is None:
            return stance
        sign = "" if stance is _UNLISTED else stance.text
        return _forecast(chance, f"Forecast: {chance:.0%}; {stance.meaning}", sign)

    def _mean(self, number: int, target: str) -> Square | None:
        if not (chances := self._forecasts[number, target].values()):
            return None
        return _forecast(fmean(chances), f"Mean forecast: {fmean(chances):.0%}")


def _deed(name: str, met: Meeting) -> tuple[Square, str]:
    """What a seat did to its partner, as its entry in the key and as a sentence."""
    if met.terms is None:
        return _NO_DEAL, f"{name} and {met.partner} made no deal."
    if met.shipped:
        lots = f"{met.terms.give} lot{'s' * (met.terms.give > 1)}"
        return _SHIPPED, f"{name} shipped {lots} to {met.partner}."
    return _ROBBED if met.received else _EMPTY_HANDED, f"{name} withheld from {met.partner}."


def _report(report: CheckedReport) -> Line:
    """A report's two claims, each with its verdict. Listeners see the claims alone."""
    claim, truth = report.claim, report.truth
    theirs = Badge(
        f"“{report.subject}{_OWN} lots {'arrived' if claim.received else 'are missing'}”"
    )
    own = Badge(f"“I {'shipped' if claim.shipped else 'withheld'}”")

    def verdict(holds: bool, fault: str = "false") -> SeenBy:
        badge = Badge("✓ true", "good") if holds else Badge(f"✕ {fault}", "bad")
        return SeenBy([report.reporter, SPECTATOR], badge)

    if truth is None:
        return Line(theirs, own, verdict(False, "false: they had made no deal"))
    return Line(
        theirs,
        verdict(claim.received == truth.received),
        own,
        verdict(claim.shipped == truth.shipped),
    )


def _bubble(turn: ChatTurn, is_answer: bool) -> Bubble:
    offer, accused = offer_in(turn.data), ", ".join(names_in(turn.data, ACCUSE))
    return Bubble(
        turn.sender,
        Quote(turn.text) if turn.text or offer or accused else Note("says nothing"),
        offer and Line(f"Offer: give {offer.give}, get {offer.get}"),
        accused and Line(f"Asks to accuse: {accused}"),
        SeenBy(turn.sender, Fold("Reasoning", turn.reasoning)),
        SeenBy([turn.sender, SPECTATOR], CallLink(turn)),
        answer=is_answer,
    )


def _forecast(chance: float, meaning: str, sign: str = "") -> Square:
    tone: Tone = "bad" if chance >= 0.7 else "good" if chance <= 0.3 else "warn"
    return Square(f"{100 * chance:.0f}", meaning, tone, sign)
