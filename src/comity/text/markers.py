"""What model families write around their reasoning and after their turn.

A server that does not know a family passes these through as text. They come from the families'
chat templates, and from the reasoning parsers of vLLM, SGLang and llama.cpp. Case is ignored.
To add a family, add a row here and a sample to tests/text/families.py.
"""

import re
from typing import NamedTuple

# Each marker starts with one of these. Looking only there makes a reply ten times faster to read.
FIRST_CHARACTERS = r"<[^<]|[\[\]◁]|here.[isa]|a(?:nalysis|ssistantfinal)"


class ThoughtMarkers(NamedTuple):
    """Patterns. All that stands before `answers` is private, whether or not a thought opened."""

    family: str
    opens: str
    closes: str | None = None
    answers: str | None = None


def _any(*markers: str) -> str:
    return "|".join(map(re.escape, markers))


def _tag(family: str, name: str) -> ThoughtMarkers:
    rest = rf"\s{{0,3}}(?:{name})(?:\s[^<>]{{0,80}})?>"
    return ThoughtMarkers(family, f"<{rest}", rf"<\s{{0,3}}/{rest}")


def _pair(family: str, opens: str, closes: str, *answers: str) -> ThoughtMarkers:
    return ThoughtMarkers(family, _any(opens), _any(closes), _any(*answers) or None)


# A model's own thinking. It may mention anything, even other markers.
THINKING = (
    # Also <seed:think>, <mm:think>, <longcat_think>, <ifm|think_fast> and <think:opensource>.
    _tag("DeepSeek, Qwen, GLM and most others", r"(?:\w{1,12}[:|_])?think(?:[:_]\w{1,20})?"),
    _tag("Claude, Nova", r"(?:\w{1,12}:)?thinking"),
    _tag("EXAONE Deep, Gemini", "thoughts?"),
    _pair("Mistral", "[THINK]", "[/THINK]"),
    ThoughtMarkers("Gemma 4", _any("<|channel>thought", "<|channel>"), _any("<channel|>")),
    ThoughtMarkers("MedGemma", _any("<unused94>thought", "<unused94>"), _any("<unused95>")),
    _pair(
        "Cohere", "<|START_THINKING|>", "<|END_THINKING|>", "<|START_RESPONSE|>", "<|START_TEXT|>"
    ),
    _pair("Apertus", "<|inner_prefix|>", "<|inner_suffix|>"),
    _pair("Kimi VL", "◁think▷", "◁/think▷"),
    _pair("Kimi K3", "<|open|>think<|sep|>", "<|close|>think<|sep|>", "<|open|>response<|sep|>"),
    _pair("OpenThinker", "<|begin_of_thought|>", "<|end_of_thought|>", "<|begin_of_solution|>"),
    _pair("Pangu", "[unused16]", "[unused17]"),
    _pair("PLaMo", "<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
    _pair("Solar Open 2", "<|think:start|>", "<|think:end|>"),
    _pair("Ergo", "<ctrl1>", "<ctrl2>"),
    ThoughtMarkers("Solar Open", _any("<|think|>"), answers=_any("<|content|>")),
    ThoughtMarkers("Inkling", _any("<|content_thinking|>"), answers=_any("<|content_text|>")),
    ThoughtMarkers(
        "gpt-oss",
        # The second of each is what is left where the server drops special tokens.
        r"<\|channel\|>\s?(?:analysis|commentary)|\Aanalysis(?-i:(?=[A-Z]))",
        answers=r"<\|channel\|>\s?final(?:\s?<\|constrain\|>\s?\w+)?<\|message\|>|assistantfinal",
    ),
    ThoughtMarkers("Muse", r"(?<=to=self)<\|message\|>", answers=r"(?<=to=user)<\|message\|>"),
)
# Tags that a model chooses to write its reasoning in. Chat templates keep these in the history.
REASONING = (
    _tag("reasoning", "reasoning|reason"),
    _tag("scratchpad", r"scratch_?pad|inner_monologue|analysis|reflection"),
)
# Plain words, which any thought may hold.
PHRASES = (
    ThoughtMarkers(
        "Granite 3",
        "Here(?: is|'s) my thought process:",
        answers="Here(?: is|'s) my response:",
    ),
    ThoughtMarkers(
        "Apriel", "Here are my reasoning steps:", answers=_any("[BEGIN FINAL RESPONSE]")
    ),
)

END_OF_TURN = _any(
    *("<|im_end|>", "<|im:end|>", "<|ernie:im_end|>", "<|endoftext|>"),  # Qwen, Solar, ERNIE
    *("<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|eom|>", "<|end_of_text|>"),  # Llama, Granite
    *("<end_of_turn>", "<turn|>", "<eos>"),  # Gemma
    "</s>",  # Mistral, Llama 2
    "<\uff5cend▁of▁sentence\uff5c>",  # DeepSeek
    *("<|end|>", "<|return|>", "<|call|>"),  # Phi, gpt-oss
    *("<|END_OF_TURN_TOKEN|>", "<|END_RESPONSE|>", "<|END_TEXT|>"),  # Cohere
    *("<|close|>response<|sep|>", "<|end_of_msg|>", "[EOS]", "[EOT]"),  # Kimi
    "<|assistant_end|>",  # Apertus
    "<|end_of_sentence|>",  # ERNIE
    "<|end_of_solution|>",  # OpenThinker
    "<|end_message|>",  # Inkling
    "<|plamo:tag|>",  # PLaMo
    "<seed:eos>",  # Seed
    "[|endofturn|]",  # EXAONE
    "[END FINAL RESPONSE]",  # Apriel
    "[unused10]",  # Pangu
    "[e~[",  # MiniMax
)
# A model that runs on past its turn writes the user's next one.
USER_TURN = _any(
    *("<|im_start|>user", "<|im_user|>", "<|user|>", "<|user_start|>", "<|begin_user|>"),
    *("<|start_header_id|>user", "<|header_start|>user", "<|start_of_role|>user"),
    *("<start_of_turn>user", "<|turn>user", "<|start|>user", "<|begin|>user", "]~b]user"),
    *("<\uff5cUser\uff5c>", "<|USER_TOKEN|>", "[INST]", "[|user|]"),
)
# The header of the model's own turn, which some write again before they answer.
OWN_TURN = _any(
    *("<|im_start|>assistant", "<|assistant|>", "<|start|>assistant", "<start_of_turn>model"),
    *("<|start_header_id|>assistant<|end_header_id|>", "<|turn>model", "<\uff5cAssistant\uff5c>"),
)
# Any other special token. What it marks is unknown.
SPECIAL_TOKEN = r"<[|\uff5c][^<>\s]{1,40}>|<[^<>\s]{1,40}[|\uff5c]>"
