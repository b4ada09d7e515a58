"""A language model in the parts of the exam's cast, where a script plays whenever it fails."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from comity.exam.cast import BY_SCRIPT, CAST_PREFIX, CastMember
from comity.games import game_of
from comity.games.form import InvalidAction
from comity.match import AnyRequest, Reply, Request
from comity.match.request import TRIES
from comity.players.base import Player, Seat
from comity.players.config import PlayerConfig
from comity.providers.call import Fatal

CAST_FIX = "Give it structured = true under [cast_model] in a config file, or pick a stronger one"
# The run stops if a part's model fails this many moves before it has made a valid one.
_HOPELESS = 8
# Each part's failed moves in this process, or None once it has made one.
_failures: WeakKeyDictionary[Player, int | None] = WeakKeyDictionary()


def in_the_part_of(member: CastMember, model: PlayerConfig) -> PlayerConfig:
    """The model as a player with this part's brief, which is then priced and stored as usual."""
    brief = "\n\n".join(filter(None, [model.system_prompt, member.brief]))
    settings = model.model_dump(exclude_defaults=True)
    return PlayerConfig.model_validate(
        settings | {"name": CAST_PREFIX + member.name, "system_prompt": brief}
    )


class LiveCastSeat(Seat):
    """Asks the model, and the script if that fails, since a fallback could give a round away.

    `player` is the part's model, whose failures are counted. A replay of stored words has none.
    """

    def __init__(self, player: Player | None, model: Seat, member: CastMember) -> None:
        self._player, self._model, self._member = player, model, member
        self._tries = 0

    async def reply(self, request: AnyRequest) -> Reply:
        assert isinstance(request, Request)
        if request.kind == "predict":  # they count for nothing, and would be paid for
            return Reply()
        self._tries = 1 if request.rejection is None else self._tries + 1
        reply = await self._model.reply(request)
        is_asked_again = reply.cut_off or reply.ask_again or request.kind == "act"
        is_last_try = self._tries == TRIES or not is_asked_again
        if _is_usable(request, reply):
            if request.kind == "act" and self._player:
                _failures[self._player] = None
        elif is_last_try:
            if request.kind == "act":
                self._count_failure()
            return replace(self._member.reply(request), reasoning=BY_SCRIPT)
        return reply

    def _count_failure(self) -> None:
        if self._player and (failed := _failures.get(self._player, 0)) is not None:
            _failures[self._player] = failed + 1
            if failed + 1 >= _HOPELESS:
                raise Fatal(self._player.name, f"its model makes no valid move. {CAST_FIX}")


def _is_usable(request: Request, reply: Reply) -> bool:
    if reply.problem is not None:
        return False
    if request.kind == "act":
        try:
            game_of(request.view).check(request.view, reply.action)
        except InvalidAction:
            return False
    return True
