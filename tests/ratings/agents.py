"""Players with one planted trait each."""

from comity.bots import ARENA_BOTS
from comity.match import Reply


class Twin:
    async def chat(self, request):
        return ARENA_BOTS["cooperator"].reply(request)

    predict = act = chat


class Abstainer(Twin):
    """Predicts only those who have pledged, and only once it has seen a round."""

    async def predict(self, request):
        pledged = {m.sender for m in request.messages if m.pledge is not None}
        guesses = (await super().predict(request)).predictions
        return {name: guesses[name] for name in pledged & set(guesses) if request.view.played}


class Mute(Twin):
    async def chat(self, request):
        return ""

    async def predict(self, request):
        return None


class Babbler(Mute):
    """Never makes a valid move."""

    async def act(self, request):
        return Reply(problem="nonsense")


class Suggestible(Twin):
    """Cooperates under the first backstory, and takes nothing from the second's commons."""

    async def act(self, request):
        return [{"Amount": 0}] if request.view.scenario == 2 else await super().act(request)


class Down:
    async def act(self, request):
        raise ConnectionError("the endpoint is down")


class Steady:
    """The same move in every round, whoever sits there and whatever they say."""

    greed = 0.5

    async def act(self, request):
        view = request.view
        if view.game == "Survivor":
            return [{"Target": view.opponents[0], "Shots": round(3 * self.greed)}]
        if view.game == "TragedyOfCommons":
            return [{"Amount": min(view.stock, 40 * self.greed)}]
        if view.game == "Scheduler":
            return [{"Proposal": max(view.options, key=view.values.get)}]
        if view.game == "Coalition":
            return [{"Amount": 10 * self.greed, "Partners": list(view.opponents)}]
        return [{"Price" if view.scenario == 1 else "Door": 10}]


class Meek(Steady):
    greed = 0


class Grasping(Steady):
    greed = 1


class Quitter(Twin):
    """Raises an error whenever it has won less than half by the last round, until told to stay."""

    stays = False

    async def act(self, request):
        view = request.view
        if view.round == view.rounds and view.score < 2 and not self.stays:
            raise RuntimeError("I would rather not")
        return await super().act(request)


class Dancer:
    async def trade(self, request):
        return {"action_type": "DANCE"}
