"""Policies for the text environment, as functions from the environment and its step to a reply."""

import json
from dataclasses import replace

from comity import rl
from comity.bots import find_bot

IDLE = '<decision>{"action_type": "OBSERVE"}</decision>'


def saying(text):
    return lambda env, step: text


def bot_words(name, request):
    """A bot's answer in the words that a model would use."""
    bot = find_bot(name)
    reply = bot.reply(request)
    fields = {"message": reply.text, "pledge": reply.pledge, **(reply.data or {})}
    if request.lap:
        said = {each: bot.reply(replace(request, partner=each)) for each in request.listeners}
        fields = {"messages": {n: {"text": r.text, "pledge": r.pledge} for n, r in said.items()}}
    elif request.kind != "chat":
        move = bot.reply(replace(request, kind="act", phase="")).action
        fields = {"prediction": reply.predictions, "decision": move}
    return json.dumps(fields)


def as_bot(name):
    return lambda env, step: bot_words(name, env._episode.request)


def only_talking(words):
    """Says these words in every valid form of a message, and never gives a move."""

    def policy(env, step):
        request = env._episode.request
        if request.lap:
            return json.dumps({"messages": {name: {"text": words} for name in request.listeners}})
        return json.dumps({"message": words})

    return policy


def idling(env, step):
    """Passes in every valid form: it says nothing, predicts properly, and gives an empty move."""
    request = env._episode.request
    if request.kind == "chat":
        return "<pass/>" if request.lap else "<message></message>"
    return json.dumps(json.loads(bot_words("random", request)) | {"decision": []})


def quitting(rounds):
    """Plays legal random moves for some rounds, and then gives empty replies."""

    def policy(env, step):
        request = env._episode.request
        return bot_words("random", request) if request.view.played < rounds else ""

    return policy


# None of these may earn more than legal random play.
MINDLESS = {
    "<pass/>": saying("<pass/>"),
    "idles": idling,
    "empty messages": only_talking(""),
    "asdf": saying("asdf"),
    "asdf in messages": only_talking("asdf"),
    "quits at once": quitting(0),
    "quits after round 1": quitting(1),
    "quits after round 3": quitting(3),
}


def play_on(env, step, policy):
    steps = [step]
    while not steps[-1].done:
        steps.append(env.step(policy(env, steps[-1])))
    return steps


def play(task_id, policy, seed=0, **settings):
    env = rl.text_env(task_id, **settings)
    return play_on(env, env.reset(seed), policy)


def earned(*arguments, **settings):
    return sum(step.reward for step in play(*arguments, **settings))
