"""Plays the four market tasks with the model that the environment names, in log lines."""

import asyncio
import os
import sys

from comity.cli.process import plain_failures
from comity.errors import InputError
from comity.market import TASKS, Market
from comity.market.engine import EpisodeStep
from comity.match.referee import MarketMatch
from comity.players import make_player
from comity.players.base import Player
from comity.players.caller import Journal
from comity.players.config import check_url
from comity.providers.call import Outage
from comity.runs.jobs import play_match
from comity.runs.market import MarketRun
from comity.runs.settings import validated
from comity.safe_text import printable

_HUGGING_FACE = "https://router.huggingface.co/"
_OPENAI = "https://api.openai.com/"


def main() -> int:
    with plain_failures():
        try:
            asyncio.run(_play(_settings()))
        except (InputError, Outage) as error:
            # No [END] line follows an outage: it would be read as a score.
            print(f"Error: {printable(str(error))}", file=sys.stderr)
            return 2 if isinstance(error, InputError) else 3
    return 0


def _settings() -> MarketRun:
    values = {
        "players": [_player()],
        "tasks": [task] if (task := _env("COMITY_TASK")) else list(TASKS),
        "rules": _env("COMITY_RULES") or "standard",
        "seed": _whole("COMITY_SEED", 42),
    }
    return validated(MarketRun, values)


def _player() -> dict[str, object]:
    url, model = _env("API_BASE_URL"), _env("MODEL_NAME")
    if url.startswith(_OPENAI):
        keys = ["OPENAI_API_KEY"]
    else:
        keys = ["HF_TOKEN"] if url.startswith(_HUGGING_FACE) else ["HF_TOKEN", "OPENAI_API_KEY"]
    key_env = next((name for name in keys if _env(name)), None)
    if key_env is None:
        print(f"{' or '.join(keys)} is not set, so the heuristic bot plays.", file=sys.stderr)
        return {"spec": "bot:heuristic"}
    if not model:
        raise InputError(f"{key_env} is set but MODEL_NAME is not. Name the model to play.")
    if url:
        check_url(url)
    kind = "hf" if key_env == "HF_TOKEN" else "openai"
    return {
        "spec": f"openai:{model}@{url}" if url else f"{kind}:{model}",
        "key_env": key_env,
        "structured": _env("COMITY_STRUCTURED").lower() in ("1", "true", "yes"),
        "max_tokens": _whole("COMITY_MAX_TOKENS", None),
    }


async def _play(run: MarketRun) -> None:
    player = make_player(run.players[0])
    try:
        await player.check()
        for task_id in run.tasks:
            await _episode(player, Market(task_id, run.rules), run.seed)
    finally:
        await player.close()


async def _episode(player: Player, market: Market, seed: int) -> None:
    _log("START", task=market.task.task_id, env="comity", model=player.name)
    rewards: list[str] = []

    def log_step(step: EpisodeStep) -> None:
        rewards.append(f"{step.reward.value:.2f}")
        action = step.action["action_type"] if step.action else "INVALID"
        error = step.error or "null"
        _log(
            "STEP",
            step=len(rewards),
            action=action,
            reward=rewards[-1],
            done=market.done,
            error=error,
        )

    match = MarketMatch(market, seed, log_step)
    await play_match(match, [player.seat(Journal(), market=market)])
    grade = market.grade()
    score = f"{grade.score:.2f}"
    _log("END", success=grade.passed, steps=len(rewards), score=score, rewards=",".join(rewards))


def _log(tag: str, **fields: object) -> None:
    words = (f"{k}={str(v).lower() if isinstance(v, bool) else v}" for k, v in fields.items())
    print(f"[{tag}]", *printable(" ".join(words)).split(), flush=True)


def _env(name: str) -> str:
    return os.environ.get(name, "").strip()


def _whole(name: str, default: int | None) -> int | None:
    if not _env(name):
        return default
    if not _env(name).isdecimal():
        raise InputError(f"{name} must be a whole number.")
    return int(_env(name))
