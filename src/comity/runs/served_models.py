"""Watches which model answers each player, since one name's results must be one model's."""

import re
from collections import Counter
from collections.abc import Sequence

from comity.players.config import MODEL_KINDS, PlayerConfig, model_and_url
from comity.providers.call import Call
from comity.providers.outages import Fatal
from comity.providers.replies import FALLBACK_MARK
from comity.runs.jobs import PROBE_PREFIX
from comity.runs.prices import model_id
from comity.runs.progress import Progress
from comity.store.folder import RunFolder
from comity.store.served_models import served_models

# An Azure deployment has whatever name its owner gave it, and so has Inspect's mock.
_NAMES_NO_MODEL = re.compile("azure:|inspect:(azureai|[^/]+/azure|mockllm)/")


class ServedModels:
    def __init__(
        self,
        folder: RunFolder,
        players: Sequence[PlayerConfig],
        progress: Progress,
        allow_change: bool,
    ) -> None:
        self._progress, self._allow_change = progress, allow_change
        models = [config for config in players if config.kind in MODEL_KINDS]
        self._asked = {config.name: model_and_url(config.detail)[0] for config in models}
        self._unnamed = {config.name for config in models if _NAMES_NO_MODEL.match(config.spec)}
        stored = served_models(folder, leave_out=PROBE_PREFIX) if models else {}
        self._served = {c.name: stored.get((c.name, model_id(c)), []) for c in models}

    def check(self, agent: str, job: str, call: Call) -> None:
        """Raises `Fatal` for a reply from another model than was asked for or has answered."""
        name, known = call.settings.get("served"), self._served.get(agent)
        # A probe decides nothing: the user may yet load the right model.
        if name is None or known is None or job.startswith(PROBE_PREFIX):
            return
        if name not in known:
            if change := self._change(agent, name, known):
                if not self._allow_change:
                    advice = "Ask for one model by its exact name, or pass --allow-model-change"
                    raise Fatal(agent, f"{change}. {advice}", call)
                self._progress.note(f"{agent}: {change}.")
            known.append(name)
        for other, served in self._served.items():
            asked = self._asked[agent], self._asked[other]
            if any(one_for_two(asked, (name, each)) for each in served):
                first, second = sorted((agent, other))
                self._progress.note(
                    f"{first} and {second} name different models, but {name} answers for both."
                )

    def _change(self, agent: str, name: str, known: list[str]) -> str | None:
        """Says how a model that has not answered before is not the player's, if it is not."""
        asked = self._asked[agent]
        if name.endswith(FALLBACK_MARK):
            return f"its gateway fell back from {asked}, and the reply comes from {name}"
        if others := [each for each in known if not same_model(each, name)]:
            return f"its replies came from {others[-1]}, and now come from {name}"
        if not (known or agent in self._unnamed or answers_to(asked, name)):
            return f"it asks for {asked}, but the reply comes from {name}"
        return None


_DATE = re.compile(r"[-@_](?:\d{4}-?\d\d-?\d\d|\d\d-\d{4}|\d\d-?\d\d|\d{3})\Z")
_DASHED_DATE = re.compile(r"\d{4}-\d\d-\d\d|(?<=-)\d\d-(\d{4}|\d\d)\b")
# Parts of a name that say where or how a model is kept: a folder, a region, a quantization.
_PACKAGING = re.compile(r".*[/\\]|-v\d+:\d+\Z|\bi?q\d(_[a-z\d]+)*|\blatest\b")
# Words that make another model of a name, as a further version number does.
_VARIANT = re.compile(r"\d\d?|mini|nano|lite|flash|pro|turbo|plus|max|small|large|codex|thinking")


def answers_to(asked: str, served: str) -> bool:
    """Whether a reply that names `served` may be from the model that was asked for.

    Servers add or leave out a folder, a date, a size or a file's ending. So the words of one name
    must all be in the other, and the rest must not name another version or variant.
    """
    words = sorted((_words(asked), _words(served)), key=len)
    fewer, more = map(Counter, words)
    versions, further = ([word for word in each if word.isdigit()] for each in words)
    return (
        fewer <= more
        and versions == further[: len(versions)]
        and not any(map(_VARIANT.fullmatch, more - fewer))
    )


def _words(name: str) -> list[str]:
    """A name's words and numbers. A date or a size, such as 0.6b, is one word."""
    name = _PACKAGING.sub("", _DASHED_DATE.sub(_digits, name.casefold()))
    return re.findall(r"\d+\.\d+b\b|\d+[a-z]*|[a-z]+", name)


def _digits(date: re.Match[str]) -> str:
    return date[0].replace("-", "")


def same_model(one: str, other: str) -> bool:
    """True for an alias and a dated name of it, but not for two dates of one alias."""
    one, other = (name.casefold().removesuffix(":latest") for name in (one, other))
    return other in (one, _DATE.sub("", one)) or one == _DATE.sub("", other)


def one_for_two(asked: tuple[str, str], served: tuple[str, str]) -> bool:
    """Whether two different models were asked for, and one answered for both."""
    return not same_model(*asked) and same_model(*served)
