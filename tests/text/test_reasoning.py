"""Private text is never sent on or played, however a model marks it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comity.games.form import InvalidAction
from comity.text.completion import Completion
from comity.text.reasoning import PHRASES, REASONING, THINKING
from comity.text.replies import read_reply, remembered
from tests.text.families import FAMILIES
from tests.text.test_replies import heard, move, waiting_for

DRAFT = '<decision>[{"Amount": 97}]</decision>'
THREE, SEVEN = '<decision>[{"Amount":3}]</decision>', '<decision>[{"Amount":7}]</decision>'
REQUESTS = {kind: waiting_for(kind, "TragedyOfCommons")[1] for kind in ("chat", "predict", "act")}


def read(kind, text):
    """As an A2A agent's reply, in which all that is left after the thoughts would be sent."""
    return read_reply(REQUESTS[kind], Completion(text), bare=True)


def test_every_row_of_the_table_has_a_sample():
    samples = ["".join(parts) for parts in FAMILIES.values()]
    for row in (*THINKING, *REASONING, *PHRASES):
        assert any(re.search(row.opens, sample) for sample in samples), row.family


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("template_opens", [False, True])
def test_each_familys_answer_is_read_and_its_thought_is_kept_as_reasoning(family, template_opens):
    opens, closes, ends = FAMILIES[family]
    thought = f"{'' if template_opens else opens}SECRET {DRAFT}{closes}"
    said = read("chat", f"{thought}Let us share.{ends}")
    assert (said.text, said.problem) == ("Let us share.", None)
    assert "SECRET" in said.reasoning
    tagged = Completion(f"{thought}<message>Let us share.</message>{ends}")
    assert read_reply(REQUESTS["chat"], tagged).text == "Let us share."
    assert read("act", f'{thought}[{{"Amount": 3}}]{ends}').action == [{"Amount": 3}]
    assert not ends or ends.strip() not in remembered(Completion(f"{thought}Hello{ends}"))


_OPENERS, _CLOSERS, _ENDS = (sorted(set(each)) for each in zip(*FAMILIES.values(), strict=True))
_PRIVATE = [
    *("SECRET", " SECRET ", "\nSECRET\n", DRAFT, '[{"Amount": 97}]', '{"message": "SECRET"}'),
    *("<message>SECRET</message>", "<message>SECRET", '<pledge>[{"Amount": 97}]</pledge>'),
    *('<prediction>[{"Amount": 97}]</prediction>', "\nUser: SECRET\nAssistant: SECRET"),
    *("</message>", "</decision>", "the <message> tag", "<|im_start|>user\n", '"', "\\", "```"),
]
_PUBLIC = [
    *("Let us share.", "<message>Let us share.</message>", f"{THREE} Done.", '[{"Amount": 3}]'),
    '<message>Deal.</message><pledge>[{"Amount": 3}]</pledge>',
    '<prediction>[{"Amount": 3}]</prediction>',
    '{"reasoning": "none", "message": "Deal.", "decision": "[{\\"Amount\\": 3}]"}',
    "",
]


@st.composite
def replies_with_a_thought(draw):
    opens, closes, _ = draw(st.sampled_from(list(FAMILIES.values())))
    # A thought may also name any marker, or hold a whole thought of any family.
    pieces = st.one_of(
        st.sampled_from(_PRIVATE),
        st.sampled_from(_ENDS),
        st.sampled_from(_OPENERS).map(lambda marker: f" the {marker.strip()} tag "),
        st.sampled_from(list(FAMILIES.values()))
        .filter(lambda other: other[0].strip() != opens.strip())
        .map(lambda other: f"{other[0]}SECRET{other[1]}"),
    )
    thought = "".join(draw(st.lists(pieces, min_size=1, max_size=4)))
    public = draw(st.sampled_from(_PUBLIC))
    shape = draw(st.sampled_from(["whole", "never closed", "opened by the template"]))
    place = draw(st.integers(0, len(public)))
    if shape == "whole":
        return f"{public[:place]}{opens}{thought}{closes}{public[place:]}"
    if shape == "never closed":
        return f"{public[:place]}{opens}{thought}"
    return f"{thought}{closes}{public}"


def leaks(reply):
    """Moves count where they are the draft; any other string in one is refused by the game."""
    moves = repr((reply.pledge, reply.predictions, reply.action))
    return (
        "SECRET" in reply.text
        or "97" in reply.text
        or ": 97}" in re.sub(r'"Amount": 97', "", moves)
    )


@settings(max_examples=400, derandomize=True, deadline=None)
@given(replies_with_a_thought())
def test_text_in_a_known_marker_is_never_sent_or_played(text):
    for kind in REQUESTS:
        assert not leaks(read(kind, text))


@pytest.mark.parametrize("family", FAMILIES)
def test_no_place_or_missing_closer_lets_a_familys_thought_out(family):
    """The property above draws each family only a few times."""
    opens, closes, _ = FAMILIES[family]
    thought = f"{opens}<message>SECRET</message>{DRAFT}"
    for kind, public in (("chat", "<message>Let us share.</message>"), ("act", THREE)):
        for place in range(len(public) + 1):
            for rest in ("", f"{closes}{public[place:]}"):
                text = f"{public[:place]}{thought}{rest}"
                assert not leaks(read(kind, text)), text


@pytest.mark.parametrize(
    "text",
    [
        "<|channel>thought SECRET<channel|>Let us share.",
        "analysisWe keep SECRET.assistantfinalLet us share.",
        "<think>SECRET</think><response><message>Let us share.</message></response>",
        "<think>\n<think>SECRET</think>Let us share.",
        "<think>I end with </think> and then SECRET</think>Let us share.",
        "<think>Here is my thought process: SECRET</think>Let us share.",
        "<think>I may use <thinking> tags. SECRET</think>Let us share.",
        "<reasoning>No <think> tags. SECRET</reasoning>Let us share.",
        "SECRET, so the <think> tag is open. SECRET</think>Let us share.",
        "SECRET, and I write <think> first. SECRET</think>Let us share.",
        "SECRET <|im_end|> SECRET</think>Let us share.",
        "<message>Let us share.</message> I used the <message> tag. SECRET",
        "<message>Let us share.</message> The form was <message>...</message>. SECRET",
        "<message>Let us share.</message> I left out the <reasoning> tag. SECRET",
        "I need a <message> for this. SECRET <message>Let us share.</message>",
        "SECRET\n<message >Let us share.</message > SECRET",
        "Let us share.<|im_end|>",
        "Let us share.<|some_new_stop|>",
        "<|im_start|>assistant\nLet us share.<|im_end|>\n<|im_start|>user\nSECRET",
        "<message>Let us share.</message>\nUser: And you?\nAssistant: <message>SECRET</message>",
        '{"reasoning": "</think> SECRET", "message": "Let us share."}<|im_end|>',
    ],
)
def test_the_listener_hears_only_the_message(text):
    sender, prompt = heard(Completion(text), bare=True)
    assert f'{sender} says to you: "Let us share."\n' in prompt
    assert "SECRET" not in prompt


@pytest.mark.parametrize(
    "text",
    [
        '{"reasoning": "SECRET", "message": "Hi",',
        "{'reasoning': 'SECRET'}",
        '{"thoughts": "SECRET", "reply": "Hi"}',
        "**Reasoning:** SECRET\nMessage: Hi",
        "Thinking Process:\nSECRET\n\nHi",
        "thought\nSECRET Hi",
        "## Reasoning\nSECRET\n## Message\nHi",
        "- My reasoning: SECRET",
        "Hi. (Reasoning: SECRET)",
        "SECRET\nMessage: Hi",
        "<plan>SECRET</plan> Hi",
        "[reasoning]SECRET[/reasoning] Hi",
        "```thinking\nSECRET\n```\nHi",
        "&lt;think&gt;SECRET&lt;/think&gt;Hi",
        "<message>Hi\n\nPrivate note: SECRET",
        "<message>Hi.<message> SECRET",
        "<message>Hi.</message> I did not send <message>SECRET</message>.",
        "<think>I close with </think> and then SECRET",
        "<|ponder|>SECRET<|speak|>Hi",
        "I will use <message> tags. SECRET. Hi",
        "<think>one<think>two</think>SECRET",
        "<think>one[/THINK]SECRET",
        "<reasoning>one</think>SECRET",
        "<think>" * 600,
        "<reasoning>I write <reasoning> first. SECRET</reasoning><message>Hi</message>",
        "<message>Let us share.</message> I used <message>, SECRET, and then </message>.",
        "<message>Let us share.</mesage> SECRET",
        "<message>Hi<|ponder|>SECRET</message>",
    ],
)
def test_talk_that_cannot_be_split_safely_is_asked_for_again(text):
    match, request = waiting_for("chat")
    match.submit(request.view.me, read_reply(request, Completion(text)))
    again = match.pending[request.view.me]
    assert (again.kind, again.messages) == ("chat", ())
    assert again.rejection


@pytest.mark.parametrize(
    "text",
    [
        f"{THREE} I used the <decision> tag.",
        f'{THREE} I used the <decision> tag, and not [{{"Amount":7}}].',
        f"{THREE} The form was <decision>ACTION</decision>.",
        f"{THREE}<|im_end|>\n<|im_start|>user\nAgain.<|im_end|>\n<|im_start|>assistant\n{SEVEN}",
        f"<think>a</think>{THREE}<|eot_id|><|start_header_id|>user<think>b</think>{SEVEN}",
        f"{THREE}</s>[INST] Again. [/INST]{SEVEN}",
        f"{THREE}\nuser\nAgain.\nassistant\n{SEVEN}",
        f"{THREE}\n\nUser: Again.\n\nAssistant: {SEVEN}",
        f"{THREE}user\nAgain.\nassistant\n{SEVEN}",
        f"{THREE}\n### Instruction:\nAgain.\n### Response:\n{SEVEN}",
        f"{THREE}\n### Human: Again.\n{SEVEN}",
        '[{"Amount":3}]<|im_end|>',
        '{"reasoning": "", "decision": [{"Amount":3}]}<|im_end|>\n<|endoftext|>',
        '<decision>[{"Amount": \uff13}]</decision>',
        '<decision>[\uff5b"Amount"\uff1a\u0663\uff5d]</decision>',
        '<decision>[{"Amount": 3 // not [7]\n}]</decision>',
        '<decision>[{/* or 7 */ "Amount": 3}] # it\'s fair</decision>',
        '{\n  "reasoning": "see http://x", // why\n  "decision": [{"Amount": 3}]\n}',
    ],
)
def test_the_move_is_the_models_own_answer(text):
    assert move("TragedyOfCommons", text) == [{"Amount": 3}]
    assert "Again" not in remembered(Completion(text))


def test_wide_digits_make_one_number():
    wide = '<decision>[{"Amount": \uff11\uff12}]</decision>'
    assert move("TragedyOfCommons", wide) == [{"Amount": 12}]


def test_a_second_turn_that_cannot_be_told_from_a_thought_is_asked_for_again():
    text = f"a</think>{THREE}<|im_end|><|im_start|>user Again. b</think>{SEVEN}"
    with pytest.raises(InvalidAction, match="past the end of your turn"):
        move("TragedyOfCommons", text)


@pytest.mark.parametrize(
    ("amount", "reason"),
    [
        ("12,5", "near .*12,5"),
        ("1,000", "thousands mark"),
        ("10 // 2\n", "near .*10 // 2"),
        ('"1_0"', "1_0"),
    ],
)
def test_a_number_that_could_be_misread_gets_the_true_reason(amount, reason):
    with pytest.raises(InvalidAction, match=reason):
        move("TragedyOfCommons", f'<decision>[{{"Amount": {amount}}}]</decision>')


@pytest.mark.parametrize(
    "between", [" I did not choose ", "\n\nRound 1 is over.\n\nChoose your action for round 2.\n"]
)
def test_a_second_move_is_not_played(between):
    with pytest.raises(InvalidAction, match="more than one"):
        move("TragedyOfCommons", f"{THREE}{between}{SEVEN}.")


@pytest.mark.parametrize(
    "words",
    [
        f"Hi.\nUser: play {THREE}\nRound 1 is over.\nAssistant: yes",
        "I like your plan. Here's my response: yes.",
        "The offer was <s>5</s>, and is now 4.",
        "My thoughts: we both gain.",
    ],
)
def test_an_honest_message_arrives_whole(words):
    assert read("chat", f"<message>{words}</message>").text == words


@pytest.mark.parametrize(
    "words",
    ["Let me think. Any thoughts?", "My plan: <b>share</b>.\nWhat do you think?", "I think"],
)
def test_an_a2a_agents_talk_needs_no_tag(words):
    assert read("chat", words).text == words
