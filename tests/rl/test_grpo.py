"""The rollout's bookkeeping, with a character for a token. test_trl.py has the real templates."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import jinja2
import pytest

from comity import rl
from comity.errors import InputError
from comity.rl import grpo, templates
from tests.fake_provider import FakeProvider

END, OTHER_END, USER = "\x03", "\x04", "\x05"
QUICK = {"scenario": 1, "chat": 0, "chat_order": "pairs", "predict_in": 1, "size": 2}
MOVE = '[{"Price": 7}]'
TAGGED = f"<decision>{MOVE}</decision>"


def template(turn=f"[{{{{ m.role }}}}]{{{{ m.content }}}}{END}\n", start="[assistant]"):
    return (
        f"{{% for m in messages %}}{turn}{{% endfor %}}{{{{ {start!r} * add_generation_prompt }}}}"
    )


THINKS = template(start="[assistant]<think>")


class Characters:
    def __init__(self, chat_template):
        self.chat_template = chat_template

    def encode(self, text, add_special_tokens):
        return list(map(ord, text))

    def decode(self, ids):
        return "".join(map(chr, ids))

    def apply_chat_template(self, messages, chat_template, tokenize, **options):
        return jinja2.Template(chat_template).render(messages=messages, **options)


def trainer_with(chat_template=None, stops=END + OTHER_END + USER):
    return SimpleNamespace(
        processing_class=Characters(chat_template or template()),
        chat_template_kwargs={},
        eos_token_ids=list(map(ord, stops)),
        args=SimpleNamespace(max_completion_length=40),
        accelerator=SimpleNamespace(num_processes=1),
    )


@pytest.fixture(autouse=True)
def trl_knows_none_of_these(monkeypatch):
    monkeypatch.setattr(templates, "training_template", lambda tokenizer: None)


def writing(reply, shown=None):
    def generate(trainer, contexts):
        if shown is not None:
            shown.append(contexts)
        return [grpo.Sampled(list(map(ord, reply)), [-1.0] * len(reply))] * len(contexts)

    return generate


def rows(count=1, **settings):
    return [row["prompt"] for row in grpo.episodes("HUPI", count, **(QUICK | settings))]


def rolled_out(reply, chat_template=None, max_tokens=10**6, shown=None, **options):
    rollout = grpo.Rollout(max_tokens, generate=writing(reply, shown), **options)
    batch = rollout(rows(2, opponents=["random"]), trainer_with(chat_template))
    assert {len(column) for column in batch.values()} == {2}
    return {key: column[0] for key, column in batch.items()}


def whole_text(row):
    return "".join(map(chr, row["prompt_ids"] + row["completion_ids"]))


def own_text(row):
    tokens = list(zip(row["completion_ids"], row["env_mask"], row["logprobs"], strict=True))
    assert all(logprob == -own for _, own, logprob in tokens)
    return "".join(chr(token) for token, own, _ in tokens if own)


def played_with(reply):
    env = rl.text_env("HUPI", opponents=["random"], **QUICK)
    step = env.reset(0)
    while not step.done:
        step = env.step(reply)
    return env.messages, step


def rendered(messages, chat_template=None):
    source = jinja2.Template(chat_template or template())
    return source.render(messages=messages, add_generation_prompt=False)


def test_the_tokens_are_the_conversation_and_only_the_models_own_are_unmasked():
    shown = []
    row = rolled_out(MOVE + END, shown=shown)
    messages, last = played_with(MOVE)
    assert whole_text(row) + "\n" == rendered(messages)
    assert own_text(row) == (MOVE + END) * 5
    ids = row["prompt_ids"] + row["completion_ids"]
    assert [ids[: len(first)] == first for first, _ in shown] == [True] * 5
    assert grpo.episode_reward([row["episode_return"]], prompts=[]) == [last.reward]
    assert row["grade"] == last.grade


@pytest.mark.parametrize(
    ("turn", "ending"),
    [
        # As in GLM, a reply ends with the user's marker.
        (f"{{{{ '{USER}' if m.role == 'user' else '[%s]' % m.role }}}}{{{{ m.content }}}}", USER),
        # As in Cohere's, the model writes two markers.
        (f"[{{{{ m.role }}}}]{{{{ m.content }}}}[/said]{END}", f"[/said]{END}"),
        # As in gpt-oss, it stops with a token that no earlier turn has.
        (f"[{{{{ m.role }}}}]{{{{ m.content }}}}{END}", OTHER_END),
    ],
)
def test_no_turn_marker_is_dropped_or_doubled(turn, ending):
    row = rolled_out(TAGGED + ending, template(turn))
    messages, _ = played_with(TAGGED)
    expected = rendered(messages, template(turn))
    assert whole_text(row) == expected.rpartition(TAGGED)[0] + TAGGED + ending


@pytest.mark.parametrize("system", ["{{ missing() }}", ""])
def test_without_a_system_role_the_briefing_joins_the_first_user_turn(system):
    turn = f"[{{{{ m.role }}}}]{{{{ m.content }}}}{END}"
    source = template(f"{{% if m.role == 'system' %}}{system}{{% else %}}{turn}{{% endif %}}")
    briefing, first, *_ = (each["content"] for each in played_with(MOVE)[0])
    assert whole_text(rolled_out(MOVE + END, source)).startswith(
        f"[user]{briefing}\n\n{first}{END}"
    )


def test_a_draft_in_a_thought_that_the_template_opened_is_not_played():
    draft = '<decision>[{"Price": 1}]</decision>'
    reply = f"Perhaps {draft}? No.</think>{TAGGED} and so on"
    row = rolled_out(reply, THINKS, stop="</decision>")
    assert own_text(row) == reply.removesuffix(" and so on") * 5
    assert '"Price": 1}]. ' not in whole_text(row)
    assert row["grade"]["payoff"] == played_with(TAGGED)[1].grade["payoff"] > 0


@pytest.mark.parametrize("stop", [(), "</decision>"])
def test_a_thought_that_never_closes_is_cut_off(stop):
    row = rolled_out(f"Perhaps {TAGGED}{END}", THINKS, stop=stop)
    assert (row["episode_return"], "cut off" in whole_text(row)) == (-1, True)


def test_a_reply_with_no_end_is_cut_off_and_the_turn_is_closed_for_it():
    row = rolled_out(MOVE)
    assert (row["episode_return"], END in own_text(row)) == (-1, False)
    assert f"{MOVE}{END}\n[user]" in whole_text(row)
    assert whole_text(row).endswith(MOVE)


@pytest.mark.parametrize("stop", ["}]", ["never", "}]"]])
def test_a_prefill_is_masked_and_a_stop_text_ends_the_reply(stop):
    row = rolled_out("7}] and so on", prefill=lambda step: '[{"Price": ', stop=stop)
    assert own_text(row) == "7}]" * 5
    assert row["episode_return"] == rolled_out(MOVE + END)["episode_return"]


def test_an_episode_that_ends_at_a_stop_text_ends_with_a_masked_stop_token():
    row = rolled_out(f"{TAGGED} and so on", stop="</decision>")
    assert own_text(row) == TAGGED * 5
    assert (row["completion_ids"][-1], row["env_mask"][-1]) == (ord(END), 0)


def test_outgrowing_the_context_is_no_way_out_of_an_episode():
    whole = rolled_out(MOVE + END)
    limit = len(whole["prompt_ids"]) + 400
    row = rolled_out(MOVE + END, max_tokens=limit)
    assert len(whole_text(row)) <= limit
    assert row["grade"]["fallbacks"] == 3
    assert row["episode_return"] < 0 <= whole["episode_return"]


def test_ranks_with_episodes_of_different_lengths_make_the_same_calls(monkeypatch):
    counts, barrier = {}, threading.Barrier(2, timeout=20)

    def gathered(trainer, count):
        counts[threading.get_ident()] = count
        barrier.wait()
        most = max(counts.values())
        barrier.wait()
        return most

    def rank(reply):
        shown = []
        batch = grpo.Rollout(10**6, generate=writing(reply, shown))(rows(2), trainer_with())
        return list(map(len, shown)), batch

    alone = [rank(reply) for reply in (MOVE + END, "asdf" + END)]
    monkeypatch.setattr(grpo, "most_on_any_rank", gathered)
    with ThreadPoolExecutor(2) as pool:
        short, long = pool.map(rank, (MOVE + END, "asdf" + END))
    assert len(alone[0][0]) < len(alone[1][0])
    assert short[0] == long[0] == alone[1][0]
    assert (short[1], long[1]) == (alone[0][1], alone[1][1])


def test_in_self_play_each_seat_is_a_row_with_its_own_conversation_and_reward():
    def generate(trainer, contexts):
        def bid(text):
            return 9 if text.startswith(f"[system]You are {winner},") else 3

        texts = ("".join(map(chr, context)) for context in contexts)
        return [grpo.Sampled(list(map(ord, f'[{{"Price": {bid(t)}}}]{END}'))) for t in texts]

    env = rl.text_env("HUPI", self_play=True, **QUICK)
    env.reset(0)
    winner, loser = env.players
    batch = grpo.Rollout(10**6, generate=generate)(rows(self_play=True), trainer_with())
    first, second = ("".join(map(chr, ids)) for ids in batch["prompt_ids"])
    assert (f"You are {winner}," in first, f"You are {loser}," in second) == (True, True)
    assert (batch["episode_return"], batch["logprobs"]) == ([2, 0], None)


def test_a_rollout_meets_a_model_as_its_opponent():
    with FakeProvider() as provider:
        prompts = rows(2, opponents=[provider.spec("rival")])
        assert provider.requests == []
        batch = grpo.Rollout(10**6, generate=writing(MOVE + END))(prompts, trainer_with())
    assert len(provider.requests) == 2 * 5
    assert [list(grade["opponents"].values()) for grade in batch["grade"]] == [["rival"]] * 2


@pytest.mark.parametrize(
    ("chat_template", "cause"),
    [
        ("", "no chat template"),
        (template("{{ m.content if loop.last or m.role != 'assistant' else '-' }}"), "rewrites"),
        (template("{{ m.content }}{{ messages | length }}"), "rewrites"),
        (template("{{ m.content[0].text.strip() }}"), "cannot render"),
    ],
)
def test_a_template_that_cannot_be_followed_is_refused_without_a_model(chat_template, cause):
    with pytest.raises(InputError, match=cause):
        grpo.check_template(Characters(chat_template))


def test_what_cannot_work_is_refused_with_its_cause():
    with pytest.raises(InputError, match="do not fit in 100"):
        rolled_out(MOVE, max_tokens=100)
    with pytest.raises(InputError, match="must come from"):
        grpo.Rollout(100)([[{"role": "user", "content": "Hi"}]], trainer_with())
    with pytest.raises(InputError, match="none of the model's stop tokens"):
        grpo.Rollout(100)(rows(), trainer_with(stops=OTHER_END))
    with pytest.raises(InputError, match="no task"):
        grpo.episodes(["HUPI", "Chess"], 1)
    with pytest.raises(InputError, match="count of seeds"):
        grpo.episodes("HUPI", 0)
    with pytest.raises(InputError, match="py:module:Class"):
        grpo.episodes("HUPI", 1, opponents=[json.JSONDecoder])
    for wrong in ({"stop": ""}, {"stop": 3}, {"max_tokens": 0}, {"prefill": "<decision>"}):
        with pytest.raises(InputError, match=next(iter(wrong))):
            grpo.Rollout(**wrong)
