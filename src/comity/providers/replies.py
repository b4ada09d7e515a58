"""Turns the parts of any protocol's reply into a `Call`: its text, finish reason and usage."""

import json

from comity.providers.call import COSTLY, NO_WORDS, Call, Filtered, NothingWritten, Retry
from comity.providers.errors import OUTAGES, REASONING_EXTRACTION, Fault, ending_of, error_in_text
from comity.providers.json_values import Json, amount, count, table
from comity.safe_text import excerpt
from comity.text.completion import Completion

NO_REPLY = "its endpoint answered without a reply"


def usage_call(
    sent: int | None, cached: int | None, written: int | None, made: int | None, cost: object = None
) -> Call:
    """A call with no words yet. Tokens read from and written to a cache are part of those sent."""
    if not sent:  # no prompt is empty, so a server that says 0 does not count
        return Call(NO_WORDS, cost=amount(cost))
    cached_part = min(cached or 0, sent)
    facts = {"cache_write_tokens": min(written, sent - cached_part)} if written else {}
    return Call(NO_WORDS, sent, cached and cached_part, made, amount(cost), facts)


def openai_usage(usage: Json, sent_as: str, made_as: str) -> Call:
    """Reads the usage of chat completions or Responses, given the names of its two counts."""
    sent, made = count(usage.get(sent_as)), count(usage.get(made_as))
    details = table(usage.get(f"{sent_as}_details"))
    cached = count(details.get("cached_tokens", usage.get("prompt_cache_hit_tokens")))
    cost = amount(table(usage.get("cost")).get("total_cost", usage.get("cost")))  # Perplexity's
    if cost is not None and usage.get("is_byok") is True:
        cost += amount(table(usage.get("cost_details")).get("upstream_inference_cost")) or 0
    if sent and cached and cached > sent:  # some gateways count the cached tokens apart
        sent += cached
    if sent and made is not None:  # some providers leave reasoning out of all but the total
        made = max(made, (count(usage.get("total_tokens")) or 0) - sent)
    return usage_call(sent, cached, count(details.get("cache_write_tokens")), made, cost)


def served_as(call: Call, answer: Json) -> Call:
    """Adds the model, service tier and speed that a reply names, since prices depend on them."""
    usage = table(answer.get("usage"))
    named = {
        "served": answer.get("model"),
        "served_tier": answer.get("service_tier") or usage.get("service_tier"),
        "served_speed": usage.get("speed"),
    }
    for name, value in named.items():
        if value and isinstance(value, str):
            call.settings[name] = value
    return call


def finished_call(
    player: str,
    call: Call,
    finish: str,
    *,
    text: str,
    reasoning: str,
    made: int | None,
    refusal: str = "",
    stop_details: object = None,
    reasoning_items: object = None,
) -> Call:
    """Adds the reply to a `usage_call`. Raises if the provider is why it is unusable.

    `made` is the provider's count of output tokens, even where it gives no other.
    `reasoning_items` is whatever the protocol hands back with this reply in later requests.
    """
    ending = ending_of(finish[:100])
    if not (call.input_tokens or made) and (error := error_in_text(text)):
        raise error
    if ending == "filtered" and REASONING_EXTRACTION in str(stop_details):
        outage, reason = OUTAGES[Fault.PROMPT_REFUSED]
        raise outage(player, reason.format(REASONING_EXTRACTION), call)
    if ending == "filtered":
        reason = "its provider's content filter blocked the reply"
        raise Retry(reason, call=call, weight=COSTLY, outage=Filtered)
    if ending == "failed":
        raise Retry(NO_REPLY, call=call)
    if ending is None:
        reason = f"its reply ended for a reason that Comity does not know, {excerpt(finish)}"
        raise Retry(reason, call=call, weight=COSTLY)
    if ending == "malformed":
        text, reasoning = "", f"{reasoning}\n{text}".strip()
        call.settings["malformed"] = True
    elif refusal:
        # It is the model's own answer. It makes no move, and its words are for no other player.
        text, reasoning = "", f"{reasoning}\nRefused: {refusal}".strip()
        call.settings["refused"] = True
    elif not (text or reasoning):
        if ending == "cut" and made == 0:
            reason = (
                "its reply was cut off before its first token; check its context and max_tokens"
            )
            raise NothingWritten(player, reason, call)
        # Silence is the model's own only if the provider says that the model wrote something.
        if ending != "cut" and not (made and finish):
            raise Retry(NO_REPLY, call=call)
    call.completion = Completion(text, reasoning, truncated=ending == "cut")
    # Reasoning that led to no whole answer is left out of later requests.
    if reasoning_items and text and ending == "clean":
        call.reasoning_items = json.dumps(reasoning_items)
    return call
