"""Watches which model answers each player, since one name's results must be one model's."""

import re
from collections.abc import Sequence

from comity.players.config import MODEL_KINDS, PlayerConfig, model_and_url
from comity.providers.call import Call, Fatal
from comity.providers.model_names import FALLBACK_MARK, answers_to, one_for_two, same_model
from comity.runs.jobs import PROBE_PREFIX
from comity.runs.prices import model_id
from comity.runs.progress import Progress
from comity.store.calls import served_models
from comity.store.folder import RunFolder

# An Azure deployment has whatever name its owner gave it, and so has Inspect's mock.
_NAMES_NO_MODEL = re.compile("azure:|inspect:(azureai|[^/]+/azure|mockllm)/")


class ServedModels:
    """Compares the model that each reply names with what was asked for, and with earlier ones."""

    def __init__(
        self,
        folder: RunFolder,
        players: Sequence[PlayerConfig],
        progress: Progress,
        allow_change: bool,
    ) -> None:
        self._progress, self._allow_change = progress, allow_change
        self._asked: dict[str, str] = {}
        self._unnamed: set[str] = set()
        self._passed: set[tuple[str, str]] = set()
        self._served: dict[str, list[str]] = {}
        self._stored = served_models(folder, leave_out=PROBE_PREFIX)
        for config in players:
            if config.kind in MODEL_KINDS:
                self.watch(config.name, config.name, config)

    def watch(self, name: str, agent: str, config: PlayerConfig) -> None:
        """Watches a model under `name`. Its calls are stored as those of `agent`."""
        self._asked[name] = model_and_url(config.detail)[0]
        self._served[name] = self._stored.setdefault((agent, model_id(config)), [])
        if _NAMES_NO_MODEL.match(config.spec):
            self._unnamed.add(name)

    def check(self, agent: str, job: str, call: Call) -> None:
        """Raises `Fatal` for a reply from another model than was asked for or has answered."""
        wanted, tier = map(call.settings.get, ("service_tier", "served_tier"))
        if wanted and tier != wanted:
            self._progress.note(
                f"{agent}: some calls are not served on {wanted}. Each is priced as it was served."
            )
        name, known = call.settings.get("served"), self._served.get(agent)
        # A probe decides nothing: the user may yet load the right model.
        if name is None or known is None or job.startswith(PROBE_PREFIX):
            return
        if (agent, name) in self._passed:
            return
        if name not in known:
            if change := self._change(agent, name, known):
                if not self._allow_change:
                    advice = "Ask for one model by its exact name, or pass --allow-model-change"
                    raise Fatal(agent, f"{change}. {advice}", call)
                self._progress.note(f"{agent}: {change}.")
            known.append(name)
        self._passed.add((agent, name))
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
