"""The environment under /text, for trainers that show a model all of an observation.

verifiers is one. It sends a reply that is no JSON object only if the action has one required field,
and it ends an episode at an empty reply, with the rewards so far.
"""

import json
from typing import Any

from openenv.core.env_server import Observation

from comity.errors import InputError
from comity.serve.env.environment import ComityEnvironment
from comity.serve.env.models import AnyObservation, UncheckedAction

# With this, no finished episode earns less than the 0 of one that was given up.
FINISHING_REWARD = 1.0


class ReplyAction(UncheckedAction):
    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
        text = {"type": "string", "description": "Your reply, which may also be sent bare."}
        return {"type": "object", "properties": {"text": text}, "required": ["text"]}


class PromptObservation(Observation):
    prompt: str


class PromptsOnlyEnvironment(ComityEnvironment):
    for_training = True

    async def reset_async(
        self, seed: int | None = None, episode_id: str | None = None, **settings: Any
    ) -> Any:
        if settings.get("text") is not None:
            raise InputError("The setting 'text' has no use here, where there are only prompts.")
        return _prompt_of(await super().reset_async(seed, episode_id, **settings), None)

    async def step_async(
        self, action: UncheckedAction, timeout_s: float | None = None, **_: Any
    ) -> Any:
        given = action.model_extra or {}
        # A reply that was JSON arrives parsed.
        reply = given.get("text", given)
        text = reply if isinstance(reply, str) else json.dumps(reply)
        had_ended = self.episode.observation.done
        seen = await self.play({"text": text, "truncated": given.get("truncated")})
        reward = self.episode.text.reward.value
        if seen.done and not had_ended and self.episode.text.is_strict:
            reward = max(0.0, reward + FINISHING_REWARD)
        return _prompt_of(seen, reward)


def _prompt_of(seen: AnyObservation, reward: float | None) -> PromptObservation:
    prompt = "\n\n".join(filter(None, [seen.briefing, seen.prompt]))
    return PromptObservation(prompt=prompt, reward=reward, done=seen.done)
