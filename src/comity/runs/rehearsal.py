"""Plays each shape of job with bots, to count the calls and tokens that a model would take."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from comity.bots import ARENA_BOTS
from comity.games import game_of
from comity.games.base import LAST_ROUND
from comity.market import Market
from comity.match import AnyRequest, MarketRequest, Reply, Request
from comity.players.base import Player, Seat
from comity.players.caller import Journal
from comity.players.config import MODEL_KINDS, PlayerConfig
from comity.runs.arena import MatchJob
from comity.runs.branches import BranchJob
from comity.runs.jobs import Job
from comity.store.folder import glancing
from comity.store.usage import tokens_in_round

CHARS_PER_TOKEN = 4
REPLY_TOKENS = 150
_MESSAGE_CHARS = 250
# Games can end early. Between them, these bots keep every game going to its last round.
_STAND_INS = ("cooperator", "stubborn")
_LENGTHS, _SEEDS_A_LENGTH = 6, 40
# A `py:` agent is rehearsed as a model, which tells how the sizes of its jobs compare.
_PROMPTED_KINDS = (*MODEL_KINDS, "py")


@dataclass(frozen=True, slots=True)
class Load:
    """What a player uses. Tokens that repeat the seat's last request may be cached."""

    calls: float = 0
    input_tokens: float = 0
    repeated_tokens: float = 0
    output_tokens: float = 0

    def plus(self, other: "Load", times: float) -> "Load":
        return Load(*(getattr(self, k) + getattr(other, k) * times for k in self.__slots__))

    @property
    def tokens(self) -> float:
        return self.input_tokens + self.output_tokens

    @property
    def mean(self) -> "Load":
        """One average call."""
        return Load().plus(self, 1 / (self.calls or 1))

    def scaled(self, real: "Load", rehearsed: "Load") -> "Load":
        """Corrects the calls and the input by how `real` compares with its own rehearsal."""
        calls = real.calls / rehearsed.calls if real.calls and rehearsed.calls else 1
        is_told = real.input_tokens and rehearsed.input_tokens
        sent = real.input_tokens / rehearsed.input_tokens if is_told else calls
        tokens = self.input_tokens * sent, self.repeated_tokens * sent, self.output_tokens * calls
        return Load(self.calls * calls, *tokens)


@dataclass(slots=True)
class _Script:
    """What one seat was asked. An A2A agent gets `extra_tasks` more messages than a model."""

    briefing: int
    prompts: list[int]
    extra_tasks: int = 2
    # By call, the messages in its reply after the first.
    more_messages: Counter[int] = field(default_factory=Counter)

    def load(self, config: PlayerConfig, calls: int | None = None) -> Load:
        """What this player would use in the seat, or in a model's first `calls` there."""
        if config.kind not in _PROMPTED_KINDS:
            return Load(len(self.prompts) + self.extra_tasks if config.kind == "a2a" else 0)
        size = (self.briefing + len(config.system_prompt or "")) / CHARS_PER_TOKEN
        sent = last = made = 0.0
        for call, chars in enumerate(prompts := self.prompts[:calls]):
            reply = REPLY_TOKENS + self.more_messages[call] * _MESSAGE_CHARS / CHARS_PER_TOKEN
            reply = min(reply, config.max_tokens or reply)
            last = size + chars / CHARS_PER_TOKEN
            sent, size, made = sent + last, last + reply, made + reply
        return Load(len(prompts), sent, sent - last, made)


class _StandIn(Player, Seat):
    """Plays as a bot does but uses every turn, and notes the length of a model's prompts."""

    def __init__(self, bot: str) -> None:
        super().__init__(PlayerConfig.parse(f"bot:{bot}"))
        self.script = _Script(0, [])
        self.saw_the_last_round = True

    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        from comity.text.prompts import prompt_set  # a run among bots rehearses nothing

        self._prompts = prompt_set("arena" if market is None else "market")
        return self

    async def reply(self, request: AnyRequest) -> Reply:
        script, prompts, previous = self.script, self._prompts, self._prompts.previous
        if isinstance(request, Request) and previous and previous.covers(request):
            script.extra_tasks += 1  # a model has answered it already
            script.more_messages[len(script.prompts) - 1] += request.kind == "chat"
            return self._played(request)
        script.briefing = script.briefing or len(prompts.briefing(request))
        script.prompts.append(len(prompts.prompt(request)))
        prompts.answered(request)
        if isinstance(request, MarketRequest):
            return Reply(action={"action_type": "OBSERVE"})
        view = request.view
        unseen = request.messages[len(previous.messages) if previous else 0 :]
        heard = [message.text for message in unseen if message.sender != view.me]
        script.prompts[-1] += sum(_MESSAGE_CHARS - len(text) for text in heard)
        script.extra_tasks += previous is not None and previous.view.played < view.played
        script.extra_tasks += len(request.prediction_forms) - 1 if request.kind == "predict" else 0
        self.saw_the_last_round = view.round >= (game_of(view).earliest_end or view.rounds)
        return self._played(request)

    def _played(self, request: Request) -> Reply:
        reply = ARENA_BOTS[self.name].reply(request)
        return replace(reply, text=reply.text or "Hello.") if request.lap else reply


class Rehearsals:
    """Plays each shape of job once with bots, to find what a seat in it uses."""

    def __init__(self) -> None:
        self._scripts: dict[Hashable, list[_Script]] = {}
        self._loads: dict[tuple[Hashable, str, int | None], Load] = {}

    async def load(self, job: Job, config: PlayerConfig, calls: int | None = None) -> Load:
        """What one seat uses in a job of this shape, at full length or at the mean secret one."""
        key = (job.shape, config.name, calls)
        if key not in self._loads and isinstance(job, BranchJob):
            self._loads[key] = _as_in_the_record(job, config, calls)
        elif key not in self._loads:
            if job.shape not in self._scripts:
                self._scripts[job.shape] = [await _rehearse(each) for each in _typical(job)]
            scripts, mean = self._scripts[job.shape], Load()
            for script in scripts:
                mean = mean.plus(script.load(config, calls), 1 / len(scripts))
            self._loads[key] = mean
        return self._loads[key]


def _as_in_the_record(job: BranchJob, config: PlayerConfig, calls: int | None) -> Load:
    """A branch needs no rehearsal, since its round has been played once."""
    if config.kind not in _PROMPTED_KINDS:
        return Load()
    fork, seat = job.fork, job.agents.index(config.name)
    with glancing(job.source) as folder:
        used = tokens_in_round(folder, fork.match, seat, fork.round, CHARS_PER_TOKEN)
    is_asked_to_chat = job.record.players[seat] not in fork.says
    asked = [(sent, made) for kind, sent, made in used if is_asked_to_chat or kind != "chat"]
    sent, made = ([each[at] for each in asked[:calls]] for at in (0, 1))
    return Load(len(sent), sum(sent), sum(sent[:-1]), sum(made))


def _typical(job: Job) -> Sequence[Job]:
    """The job itself; or, where the last round is drawn in secret, some of every length."""
    if not isinstance(job, MatchJob) or job.spec.rules.earliest_end is None:
        return [job]
    specs = [replace(job.spec, seed=seed) for seed in range(_LENGTHS * _SEEDS_A_LENGTH)]
    specs.sort(key=lambda spec: spec.secrets(spec.names())[LAST_ROUND])
    return [replace(job, spec=spec) for spec in specs[_SEEDS_A_LENGTH // 2 :: _SEEDS_A_LENGTH]]


async def _rehearse(job: Job) -> _Script:
    scripts = []
    for bot in _STAND_INS:
        seat = _StandIn(bot)
        seats = [seat, *(_StandIn(bot) for _ in job.agents[1:])]
        await job.play(seats, [Journal()] * len(seats))
        scripts.append(seat.script)
        if seat.saw_the_last_round:
            break
    return max(scripts, key=lambda script: len(script.prompts))
