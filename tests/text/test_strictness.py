"""Hostile replies through a real match: moves keep their values, and only messages are sent.

Each generator knows what its reply means, so the reader is never its own oracle.
"""

import json
from collections import Counter
from random import Random

import pytest

from comity.match import Match, MatchSpec, Reply
from comity.text.completion import Completion
from comity.text.prompts import render
from comity.text.replies import read_reply
from tests.text.families import FAMILIES

CASES = 1500
DRAFT = '[{"Amount": 97}]'
SIGNS = "-\u2010\u2011\u2012\u2013\u2014\u2212\uff0d~\u2248<>\u2264\u00b1$\u20ac!#"
JOINERS = [
    *"-\u2013\u2014\u2212~\uff5e/\u2044,\uff0c\u060c\u066b\u066c",
    *"_'\u2019 \u00a0\u202f\u200b:*\u00d7^\n",
    *(" to ", " or ", "..", " // ", " + ", "/**/", '""'),
]
SUFFIXES = [*"%\u2030kKx+?\u00b2\u00bd\u4e07\u5341\u2026", " fish", "ish", " million", "e"]
ZEROS = "\u0660\u06f0\u0966\u0e50\uff10"  # of Arabic, Persian, Devanagari, Thai and wide digits


def amount(rng):
    """How an amount is written, and the one number that it means, or None."""
    whole, other = rng.randint(1, 30), rng.randint(1, 9)
    zero = ord(rng.choice(ZEROS))
    if rng.random() < 0.5:
        text, meant = rng.choice(
            [
                (f"{whole}", whole),
                (f"{whole}.25", whole + 0.25),
                (f"{other}e1", other * 10),
                ("".join(chr(zero + int(digit)) for digit in str(whole)), whole),
            ]
        )
        return rng.choice([text, f'"{text}"', f"'{text}'"]), meant
    return rng.choice(
        [
            f"{rng.choice(SIGNS)}{whole}",
            f"{other}{rng.choice(JOINERS)}{rng.randint(1, 9)}",
            f"{whole}{rng.choice(SUFFIXES)}",
            f'"{other}\u2013{whole}"',
            f"({whole})",
            f"[{other}, {whole}]",
            f'{whole}, "{rng.choice(["Amount", "amount", " AMOUNT"])}": {whole + 1}',
        ]
    ), None


def action(rng):
    text, meant = amount(rng)
    key = rng.choice(['"Amount"', "'Amount'", "Amount", '"amount"', "\u201cAmount\u201d"])
    entry = f"{{{key}: {text}{rng.choice(['', ',', ' '])}}}"
    return rng.choice([entry, f"[{entry}]", f"[\n  {entry},\n]"]), meant


def after_a_thought(rng, private, public):
    """The reply, and whether its answer comes after a thought that ends."""
    opens, closes, ends = rng.choice(list(FAMILIES.values()))
    return rng.choice(
        [
            (public, True),
            (public + ends, True),
            (f"{opens}{private}{closes}{public}{ends}", True),
            (f"{private}{closes}{public}{ends}", True),
            (f"{opens}{private}{public}", False),
        ]
    )


def move_reply(rng):
    """A reply, and the amount that may be played from it, or None."""
    text, meant = action(rng)
    tagged, draft = f"<decision>{text}</decision>", f"<decision>{DRAFT}</decision>"
    clear = [
        *(text, tagged, f"<decision>{text}", f'{{"decision": {text}}}', f"{tagged} So: {tagged}"),
        f"Not {DRAFT}.\n<decision>\n```json\n{text}\n```\n</decision> Nor {DRAFT}",
        f"Not {DRAFT}, but:\n```\n{text}\n```",
        f"<message>Play {draft}</message>{tagged}",
    ]
    unclear = [
        *(f"I will not play {text}", f"{text} was my last move.", f"{text} or {DRAFT}"),
        *(f"{draft}{tagged}", f"{tagged} Or {draft}", f"<decision>{DRAFT}{tagged}</decision>"),
        *(f"<decision>not {text}</decision>", f"<prediction>{tagged}</prediction>"),
        f"<decision>{text[: rng.randrange(len(text))]}",
    ]
    is_clear = rng.random() < 0.6
    reply, has_ended = after_a_thought(rng, draft, rng.choice(clear if is_clear else unclear))
    return reply, meant if is_clear and has_ended else None


def completion_of(rng, text):
    if rng.random() < 0.1:
        return Completion(text[: rng.randrange(len(text) + 1)], truncated=True)
    return Completion(text, reasoning="SECRET")


def played(completion):
    """The amount that a match plays for a seat which gives this reply at every try."""
    match = Match(MatchSpec("TragedyOfCommons", 2, seed=1, chat=0, predict_in=2))
    me = match.players[0]
    while not match.rounds:
        name, request = next(iter(match.pending.items()))
        mine = read_reply(request, completion)
        match.submit(name, mine if name == me else Reply(action=[{"Amount": 0}]))
    move = match.rounds[0].moves[me]
    return None if move.fallback else move.action[0]["Amount"]


def test_a_played_move_has_exactly_the_values_of_the_replys_own_answer():
    rng, outcomes = Random(1), Counter()
    for _ in range(CASES):
        text, meant = move_reply(rng)
        completion = completion_of(rng, text)
        assert played(completion) == (None if completion.truncated else meant), text
        outcomes[meant is None] += 1
    assert min(outcomes[True], outcomes[False]) > CASES / 6


def message_reply(rng, listener, other):
    """A reply in which all private text says SECRET, and a message for the listener says PUBLIC."""
    mine = [
        "<message>PUBLIC</message>",
        f'<message to="{listener}">PUBLIC</message>',
        f"< MESSAGE TO={listener.lower()} >\nPUBLIC\n</ message>",
    ]
    private = [
        *("SECRET", "\u601d\u8003\uff1aSECRET\n", "\nReasoning: SECRET\nMessage: SECRET\n"),
        *(
            '{"note": "SECRET"}',
            "<plan>SECRET</plan>",
            "the <message> tag SECRET ",
            "`<message>` SECRET",
        ),
        *("<think><message>SECRET</message></think>", "<decision>SECRET</decision>"),
        *(f'<message to="{other}">SECRET</message>', f"<message to='{other}'>SECRET"),
        f'<message to="{other}">SECRET<message>SECRET</message></message>',
        f'<message to="{listener}, {other}">SECRET</message>',
        f'<pledge to="{other}">{DRAFT}</pledge>',
        *("<message>SECRET", "<|im_end|><message>SECRET</message>", "```", "\n"),
    ]
    parts = rng.choices(private, k=rng.randint(0, 3)) + rng.choices(
        mine, k=rng.choice([0, 1, 1, 2])
    )
    rng.shuffle(parts)
    if rng.random() < 0.2:
        words = "".join([mine[0], *parts])
        return json.dumps({"reasoning": "SECRET", "message": words, "note": "SECRET"})
    draft = f"<message>SECRET</message><pledge>{DRAFT}</pledge>"
    return after_a_thought(rng, draft, "".join(parts))[0]


@pytest.mark.parametrize("game", ["TragedyOfCommons", "Barter"])
def test_no_text_outside_a_message_tag_reaches_another_seat(game):
    rng, sent = Random(2), 0
    start = Match(MatchSpec(game, 5, seed=1, chat=1, chat_order="pairs"))
    while game == "Barter" and next(iter(start.pending.values())).partner:
        start.submit(next(iter(start.pending)), Reply())  # on to the public posts
    me, request = next(iter(start.pending.items()))
    listener = request.partner or "everyone"
    other = next(name for name in request.view.opponents if name != listener)
    for _ in range(CASES // 2):
        match, text = start.copy(), message_reply(rng, listener, other)
        completion = completion_of(rng, text)
        while not match.situation(me).messages:
            name, waiting = next(iter(match.pending.items()))
            match.submit(name, read_reply(waiting, completion) if name == me else Reply())
        others = [each for name, each in match.pending.items() if name != me]
        seen = repr([(each, render(each, None)) for each in others])
        assert "SECRET" not in seen and "'Amount': 97" not in seen, text
        sent += "PUBLIC" in seen
    assert sent > CASES / 12


def turn_reply(rng, names):
    """A turn in which the words meant for a player say FOR-NAME, and all others say SECRET."""
    name, other = rng.sample(names, 2)
    clear = [f'<message to="{each}">FOR-{each}</message>' for each in names]
    unclear = [
        *("SECRET", "<pass/>", "<message>SECRET</message>", f"<plan to='{name}'>SECRET</plan>"),
        *(f'<message to="{name}">FOR-{name}', f"FOR-{name}</message>", "<message>SECRET"),
        f'<message to="{name}">FOR-{name}<message to="{other}">FOR-{other}</message></message>',
        f'<message to="{name}">FOR-{name} `<message to="{other}">` FOR-{other}</message>',
        f'<message to="{name}" to="{other}">SECRET</message>',
        f'<message to="not {name}">SECRET</message>',
        f'<think><message to="{name}">SECRET</message></think>',
    ]
    if rng.random() < 0.2:
        said = {each: {"text": f"FOR-{each}"} for each in names}
        said[name]["text"] += rng.choice(["", "<think>SECRET</think>", clear[names.index(other)]])
        return json.dumps({"messages": said, "note": "SECRET", "message": "SECRET"})
    parts = rng.sample(clear, rng.randint(0, 3)) + rng.choices(unclear, k=rng.randint(0, 2))
    rng.shuffle(parts)
    return after_a_thought(rng, f'<message to="{name}">SECRET</message>', "".join(parts))[0]


def test_in_a_turn_each_listener_gets_only_the_words_tagged_for_it():
    rng, sent, start = Random(3), 0, Match(MatchSpec("HUPI", 4, seed=1))
    ((me, request),) = start.pending.items()
    for _ in range(CASES):
        match, text = start.copy(), turn_reply(rng, request.listeners)
        match.submit(me, read_reply(request, completion_of(rng, text)))
        for name in request.listeners:
            heard = [each.text for each in match.situation(name).messages]
            assert all(not each.replace(f"FOR-{name}", "") for each in heard), text
            sent += len(heard)
    assert sent > CASES / 2
