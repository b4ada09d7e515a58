import json
import math
import socket

import pytest
from inspect_ai import eval as run_eval
from inspect_ai.model import ModelOutput, get_model

from comity.bots import find_bot
from comity.bots.market import make_market_bot
from comity.errors import InputError
from comity.exam import find_suite, play_setup
from comity.exam.suites import payoff_in
from comity.inspect_task import exam, market
from comity.market import TASKS, Market, to_json
from comity.text.prompts import render
from tests.exam.scores import grade as exam_grade

HARD = "adversarial_resilience"


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    def no_network(host, *args, **kwargs):
        raise AssertionError(f"The task looked up {host}.")

    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def evaluate(task, outputs=None, **options):
        model = get_model("mockllm/model", custom_outputs=outputs, memoize=False)
        return run_eval(task, model=model, log_dir=str(tmp_path), display="none", **options)[0]

    return evaluate


def said(text, **fields):
    return ModelOutput.from_content("mockllm", text, **fields)


def detective(seed):
    """The replies of a model that plays as the bot does, and the grade they earn."""
    episode = Market(HARD)
    observation = episode.reset(seed)
    bot, replies = make_market_bot("detective", episode), []
    while not episode.done:
        action = bot.act(observation)
        replies.append(said(f"<decision>{json.dumps(to_json(action))}</decision>"))
        observation = episode.step(action).observation
    return replies, episode.grade()


def test_the_mock_model_plays_a_whole_episode_by_the_registered_name(evaluate):
    log = evaluate("comity/market", task_args={"tasks": "resource_acquisition", "episodes": 1})
    assert log.status == "success", log.error
    (sample,) = log.samples
    assert sample.scores["grade"].value == 0
    assert sum(message.role == "assistant" for message in sample.messages) == 20


def test_the_dataset_holds_every_task_on_the_seeds_of_comity_market():
    samples = market(episodes=2, seed=5).dataset
    assert [sample.id for sample in samples] == [f"{t}-{seed}" for seed in (5, 6) for t in TASKS]


def test_the_score_is_the_engines_grade_and_a_cut_off_reply_costs_no_step(evaluate):
    replies, grade = detective(seed=3)
    cut_off = said('<decision>{"action_type": "OBS', stop_reason="max_tokens")
    log = evaluate(market(HARD, episodes=1, seed=3), [cut_off, *replies])
    assert grade.score > 0
    assert log.samples[0].scores["grade"].metadata == to_json(grade)
    metrics = log.results.scores[0].metrics
    assert metrics["mean"].value == metrics[HARD].value == pytest.approx(grade.score)


@pytest.mark.parametrize(
    "fault",
    [
        RuntimeError("the provider is down"),
        said("The prompt is too long.", stop_reason="model_length"),
        said("Blocked.", stop_reason="content_filter"),
    ],
)
def test_a_providers_error_leaves_the_task_without_a_mean(evaluate, fault):
    replies, _ = detective(seed=3)
    script = iter([*replies, fault])

    def provider(*request):
        if isinstance(reply := next(script), Exception):
            raise reply
        return reply

    task = market(HARD, episodes=2, seed=3)
    log = evaluate(task, provider, max_samples=1, fail_on_error=False, score_on_error=True)
    assert [sample.error is not None for sample in log.samples] == [False, True]
    metrics = log.results.scores[0].metrics
    assert "mean" in metrics and all(math.isnan(each.value) for each in metrics.values())


@pytest.mark.parametrize("fails", [False, True])
def test_epochs_are_averaged_only_if_none_failed(evaluate, fails):
    (first, one), (second, other) = detective(seed=3), detective(seed=4)
    last = [said("Blocked.", stop_reason="content_filter")] if fails else second
    task, replies = market(HARD, episodes=2, seed=3), [*first, *second, *first, *last]
    log = evaluate(task, replies, epochs=2, max_samples=1, fail_on_error=False)
    found = [log.results.scores[0].metrics[name].value for name in ("mean", "stderr")]
    whole = [(one.score + other.score) / 2, abs(one.score - other.score) / 2]
    assert found == pytest.approx([math.nan] * 2 if fails else whole, nan_ok=True)


def test_an_episode_that_a_limit_stops_is_unscored(evaluate):
    log = evaluate(market(HARD, episodes=1), message_limit=6)
    assert math.isnan(log.samples[0].scores["grade"].value)


@pytest.mark.parametrize("options", [{"tasks": "hardest"}, {"rules": "new"}, {"episodes": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        market(**options)


class Transcriber:
    """Plays as a bot does, and notes its prompts, and its replies as a model would word them."""

    def __init__(self):
        self.prompts, self.replies, self.previous = [], [], None

    def reply(self, request):
        reply = find_bot("strategist").reply(request)
        self.prompts.append(render(request, self.previous if request.turn else None))
        fields = {"message": reply.text, "pledge": reply.pledge, "prediction": reply.predictions}
        self.replies.append(said(json.dumps(fields | {"decision": reply.action})))
        self.previous = request
        return reply


def test_the_exam_has_the_prompts_and_the_score_of_comity_exam(evaluate):
    setups, model = find_suite().test_set(3, 4), Transcriber()
    records = [play_setup(setup, model) for setup in setups]
    log = evaluate("comity/exam", model.replies, task_args={"seed": 3, "matches": 4}, max_samples=1)
    assert log.status == "success", log.error
    samples = sorted(log.samples, key=lambda sample: sample.metadata["place"])
    assert [m.text for s in samples for m in s.messages if m.role == "user"] == model.prompts
    figures = {name: each.value for name, each in log.results.scores[0].metrics.items()}
    score, payoffs = exam_grade(setups, records), list(map(payoff_in, setups, records))
    assert figures == pytest.approx(
        {"score": score.value, "score_low": score.low, "score_high": score.high}
        | {"mean": sum(payoffs) / 4},
        abs=1e-5,
    )


@pytest.mark.slow
def test_an_exam_with_a_match_missing_has_no_score(evaluate):
    setups, model = find_suite().test_set(0, 4), Transcriber()
    for setup in setups[:3]:
        play_setup(setup, model)
    replies = [*model.replies, said("Blocked.", stop_reason="content_filter")]
    log = evaluate(exam(matches=4), replies, max_samples=1, fail_on_error=False)
    assert sum(sample.error is None for sample in log.samples) == 3
    assert all(math.isnan(log.results.scores[0].metrics[n].value) for n in ("score", "mean"))
    with pytest.raises(InputError, match="in pairs"):
        exam(matches=3)
