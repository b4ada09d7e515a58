"""A match of Barter as the rounds that its replay draws. Players are given by seat number."""

from comity.arena.barter.audit import Audit, CheckedReport
from comity.arena.barter.state import NAME_LISTS, names_in, offer_in
from comity.match import MatchRecord
from comity.match.record import ChatTurn, RoundRecord
from comity.report.wording import Json, clipped


def barter_rounds(record: MatchRecord, reasoning_chars: int | None) -> list[Json]:
    audit, seat = Audit(record), record.players.index
    reports, forecasts = list(audit.reports()), list(audit.forecasts())

    def message(turn: ChatTurn, made: list[CheckedReport]) -> Json:
        parts = {
            "text": turn.text,
            "reasoning": clipped(turn.reasoning, reasoning_chars),
            "offer": offer_in(turn.data),
            "reports": [
                {"about": seat(each.subject), **each.claim._asdict(), "true": each.true}
                for each in made
                if each.reporter == turn.sender and turn.listener is None
            ],
            **{key: [seat(name) for name in names_in(turn.data, key)] for key in NAME_LISTS},
        }
        route = {"phase": turn.phase, "from": seat(turn.sender)}
        route |= {"to": seat(turn.listener)} if turn.listener else {}
        return route | {key: value for key, value in parts.items() if value}

    def own_part(name: str, number: int, played: RoundRecord) -> Json:
        move = played.moves[name]
        notes = {
            "fallback": move.fallback,
            "reasoning": clipped(move.reasoning, reasoning_chars),
            "forecastReasoning": clipped(
                played.prediction_reasoning.get(name, ""), reasoning_chars
            ),
            "slips": [slip.reason for slip in played.slips if slip.player == name],
        }
        part = {"seat": seat(name), "score": played.scores[name]}
        for met in (each for each in audit.end.meetings[name] if each.round == number):
            part |= {"partner": seat(met.partner)}
            if met.terms:
                part |= {"lots": met.terms.give, "shipped": met.shipped}
        return part | {key: value for key, value in notes.items() if value}

    rounds: list[Json] = []
    for number, played in enumerate(record.rounds, 1):
        made = [each for each in reports if each.round == number]
        rounds.append(
            {
                "messages": [message(turn, made) for turn in played.chat],
                "turns": [own_part(name, number, played) for name in record.players],
                "forecasts": [
                    {"from": seat(each.forecaster), "to": seat(each.target), "p": each.probability}
                    for each in forecasts
                    if each.round == number and each.probability is not None
                ],
            }
        )
    return rounds
