"""The page at /web, its list of tasks, and the session in which a visitor plays one."""

from importlib.resources import files
from itertools import cycle, islice
from typing import Any

from openenv.core.env_server import Observation

from comity.errors import InputError
from comity.games import GAMES, find_bundle
from comity.games.form import InvalidAction
from comity.market import TASKS
from comity.rl.episodes import MarketEpisode
from comity.serve.env.environment import ComityEnvironment
from comity.serve.env.market_screens import MarketScreens
from comity.serve.env.models import UncheckedAction
from comity.serve.env.screens import ArenaScreens, Screen, Screens, title_of

# Two laps, so that whoever speaks first can still answer.
_LAPS = 2
# For a game that the training cast cannot play. A random bot's talk would only confuse a person.
_BOTS = ("reciprocator", "liar", "cooperator", "strategist")


def page() -> str:
    """The page with its script, in the report's colours."""
    own = files(__package__)
    styles = files("comity.report") / "styles" / "theme.css", own / "try_page.css"
    style = "\n".join(each.read_text("utf-8") for each in styles)
    html, script = (own.joinpath(f"try_page.{end}").read_text("utf-8") for end in ("html", "js"))
    return html.replace("/* style */", style).replace("/* script */", script)


def menu() -> dict[str, list[dict[str, str]]]:
    """The games and the market's tasks, each with a title and a sentence."""
    games = [(name, title_of(name), find_bundle(name).story.summary) for name in GAMES]
    tasks = [(name, task.name, task.description) for name, task in TASKS.items()]
    return {
        part: [dict(zip(("task_id", "title", "summary"), each, strict=True)) for each in listed]
        for part, listed in (("games", games), ("market", tasks))
    }


def _settings_for(task_id: object) -> dict[str, object]:
    if not (isinstance(task_id, str) and task_id in GAMES):
        return {}
    game = GAMES[task_id]
    opponents = list(islice(cycle(_BOTS), game.sizes[0] - 1)) if game.has_own_phases else None
    return {"chat": _LAPS, "opponents": opponents}


class ScreenObservation(Observation):
    """The next `screen`, or else the `problem` with the answers. `number` counts the screens."""

    number: int
    screen: Screen | None = None
    problem: str | None = None


class VisitorEnvironment(ComityEnvironment):
    """A step holds the `answers` to one screen with its `number`, so none is ever played twice."""

    _screens: Screens | None = None
    _number = 0

    async def reset_async(
        self, seed: int | None = None, episode_id: str | None = None, **settings: Any
    ) -> Any:
        task_id = settings.get("task_id")
        await self.start({"task_id": task_id, "seed": seed, **_settings_for(task_id)})
        text = self.episode.text
        screens = MarketScreens(text) if isinstance(text, MarketEpisode) else ArenaScreens(text)
        self._screens = screens
        return self._next(screens)

    async def step_async(
        self, action: UncheckedAction, timeout_s: float | None = None, **_: Any
    ) -> Any:
        given, screens = action.model_extra or {}, self._screens
        if screens is None or not isinstance(answers := given.get("answers"), dict):
            raise InputError("Start a task, and then send the answers to its screen.")
        try:
            if given.get("number") != self._number:
                raise InvalidAction("That question has been answered already.")
            fields = screens.action(answers, given.get("picked"))
        except InvalidAction as error:
            return ScreenObservation(number=self._number, problem=str(error))
        await self.play(fields)
        return self._next(screens)

    def _next(self, screens: Screens) -> ScreenObservation:
        self._number += 1
        screen = screens.next_screen()
        return ScreenObservation(number=self._number, screen=screen, done=not screen.question)
