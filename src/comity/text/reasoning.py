"""Separates what a model says from its marked reasoning, and from what follows its turn.

A server that does not know a model family passes its markers through as text. They come from the
families' chat templates, and from the reasoning parsers of vLLM, SGLang and llama.cpp. Case is
ignored. To add a family, add a row here and a sample to tests/text/families.py.
"""

import re
from functools import cache
from typing import Literal, NamedTuple

from comity.text.completion import CutOff, Unreadable

# Where a marker may start. Trying the markers only there makes a reply many times faster to read.
# Each branch opens with one plain character, which lets `re` skip the text between them.
_MAY_START_MARKER = re.compile(
    r"<(?!<|/?(?:message|pledge|prediction|decision)[ >])|\[[\w/|]|\]~|◁"
    r"|h(?i:ere.[isa])|H(?i:ere.[isa])|a(?i:nalysis|ssistantfinal)|A(?i:nalysis|ssistantfinal)"
)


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

_END_TOKENS = (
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
END_OF_TURN = _any(*_END_TOKENS)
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
SPECIAL_TOKEN = re.compile(r"<[|\uff5c][^<>\s]{1,40}>|<[^<>\s]{1,40}[|\uff5c]>")

MAX_MARKERS = 500


class _Marker(NamedTuple):
    role: Literal["opens", "closes", "answers", "ends"]
    family: ThoughtMarkers | None = None


_FAMILIES = (*THINKING, *REASONING, *PHRASES)
_PATTERNS = {
    **{_Marker("opens", each): each.opens for each in _FAMILIES},
    **{_Marker("closes", each): each.closes for each in _FAMILIES if each.closes},
    **{_Marker("answers", each): each.answers for each in _FAMILIES if each.answers},
    _Marker("ends"): f"{END_OF_TURN}|{USER_TURN}",
}
_BY_GROUP = list(_PATTERNS)
_OWN_TURN = re.compile(rf"\s*(?:{OWN_TURN})", re.IGNORECASE)
_LAST_TOKENS = re.compile(rf"(?:(?:{SPECIAL_TOKEN.pattern}|{END_OF_TURN})\s*)+\Z")
_CALLED_A_TAG = re.compile(r" (?:tag|block|section|marker|token)s?\b")
_MID_SENTENCE = re.compile(r"[\w,] ")


class Split(NamedTuple):
    """`kept` is the turn without the model's native thinking, as chat templates keep it."""

    public: str
    thoughts: list[str]
    kept: str


def split_thoughts(text: str) -> Split:
    """Takes the thoughts out of a reply, and ends it at its first end token outside them.

    Raises `Unreadable` if a thought never closes, or if it is unclear where the turn ends.
    """
    if not (marks := _marks(text)):
        public = _trimmed(text)
        return Split(public, [], public)
    thoughts = _thoughts(marks)
    ends = (found.start() for marker, found in marks if marker.role == "ends")
    end = next((at for at in ends if not any(t.start <= at < t.end for t in thoughts)), len(text))
    public, kept, private, position = "", "", [], 0
    for thought in thoughts:
        if thought.start >= end:
            break
        if thought.words is None:
            raise CutOff
        public += text[position : thought.start]
        kept += text[position : thought.start if thought.is_native else thought.end]
        private.append(text[thought.words])
        position = thought.end
    rest = text[position:end]
    return Split(_trimmed(public + rest), private, _trimmed(kept + rest))


def without_last_tokens(text: str) -> str:
    """Strips the special tokens from the end of the text."""
    if not (text.endswith(_END_TOKENS) or SPECIAL_TOKEN.fullmatch(text, text.rfind("<"))):
        return text
    tokens = _LAST_TOKENS.search(text, max(0, len(text) - 200))
    return text[: tokens.start()].rstrip() if tokens and not _is_struck_out(tokens) else text


def is_named(tag: re.Match[str]) -> bool:
    """Whether the text only talks about this tag, as in "`<think>`" or "the <think> tag"."""
    text, end = tag.string, tag.end()
    following = text[end : end + 1]
    if following == "`":
        return text.endswith("`", 0, tag.start())
    return following == " " and _CALLED_A_TAG.match(text, end) is not None


class _Thought(NamedTuple):
    """A span of the reply, markers included. `words` is None if it never closes."""

    start: int
    end: int
    words: slice | None
    is_native: bool = True


def _thoughts(marks: list[tuple[_Marker, re.Match[str]]]) -> list[_Thought]:
    """The outermost thoughts, in order.

    Some chat templates open the thought themselves. So a marker that closes what nothing opened
    makes all that stands before it private.
    """
    thoughts: list[_Thought] = []
    opened: list[ThoughtMarkers] = []
    start = words = 0
    has_ended = False
    for (role, family), found in marks:
        text = found.string
        if family is None:
            has_ended |= bool(thoughts) and not opened
        elif role == "opens" and not opened:
            opened, start, words = [family], found.start(), found.end()
            # In mid-sentence, it may be a word in a thought that the template opened.
            if family in THINKING and _MID_SENTENCE.match(text, max(0, start - 2), start):
                start = words = thoughts[-1].end if thoughts else 0
        elif role == "opens":
            # Some servers add the first opener, whether or not the model wrote it too.
            if opened != [family] or text[words : found.start()].strip():
                opened.append(family)
        else:
            is_unopened = family not in opened
            if is_unopened and has_ended:
                raise Unreadable("It runs on past the end of your turn.")
            if not has_ended and (is_unopened or role == "answers"):
                words = 0 if thoughts or not opened or text[:start].strip() else words
                thoughts, start = [], 0
            if not is_unopened:
                while opened.pop() != family:
                    continue
            if not opened:
                is_native = family not in REASONING
                thoughts.append(
                    _Thought(start, found.end(), slice(words, found.start()), is_native)
                )
    return [*thoughts, _Thought(start, len(text), None)] if opened else thoughts


@cache
def _any_marker() -> re.Pattern[str]:
    """Has a group for each marker. It is compiled on first use, since most replies hold none."""
    return re.compile("|".join(f"({each})" for each in _PATTERNS.values()), re.IGNORECASE)


def _marks(text: str) -> list[tuple[_Marker, re.Match[str]]]:
    marks, count, position = [], 0, 0
    while start := _MAY_START_MARKER.search(text, position):
        if not (found := _any_marker().match(text, start.start())):
            position = start.start() + 1
            continue
        count, position = count + 1, found.end()
        if count > MAX_MARKERS:
            raise Unreadable(f"It is over the limit of {MAX_MARKERS} special tags and tokens.")
        marker = _BY_GROUP[(found.lastindex or 0) - 1]
        is_talk = marker.family in PHRASES and _is_only_talk(marker, found)
        if not (is_talk or is_named(found) or _is_struck_out(found)):
            marks.append((marker, found))
    return marks


def _is_struck_out(token: re.Match[str]) -> bool:
    """Whether it is the </s> of a struck-out word, and so no end token."""
    start = token.start()
    return token[0] == "</s>" and token.string.rfind("<s>", max(1, start - 200), start) > 0


def _is_only_talk(marker: _Marker, phrase: re.Match[str]) -> bool:
    """Whether "Here is my response:" stands inside a message, with no thought opened by words."""
    assert marker.family is not None
    before, after = phrase.string[: phrase.start()], phrase.string[phrase.end() :]
    words, closer, _ = after.partition("</message>")
    is_inside = before.rfind("<message") > before.rfind("</message>") and "<message" not in words
    is_opened = re.search(marker.family.opens, phrase.string, re.IGNORECASE)
    return is_inside and bool(closer) and not is_opened


def _trimmed(text: str) -> str:
    header = _OWN_TURN.match(text)
    return without_last_tokens((text[header.end() :] if header else text).strip())
