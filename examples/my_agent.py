"""Enter it with: comity run --player py:examples.my_agent:Trusting --player bot:liar"""

from comity import Reply, Request


class Trusting:
    """One instance plays one seat of one match. Only `act` is required."""

    def chat(self, request: Request) -> Reply:
        return Reply(text="You have my word.", pledge=self.act(request))

    def predict(self, request: Request) -> dict:
        """Everyone will do what they last pledged this round."""
        heard = [m for m in request.messages if m.round == request.view.round]
        return {m.sender: m.pledge for m in heard if m.pledge is not None}

    def act(self, request: Request) -> list:
        view = request.view
        if view.game == "TragedyOfCommons":
            return [{"Amount": view.stock / 3 / len(view.players)}]
        if view.game == "Scheduler":
            return [{"Proposal": view.options[view.played % len(view.options)]}]
        if view.game == "Coalition":
            return [{"Amount": 20 // len(view.players), "Partners": list(view.opponents)}]
        if view.game == "HUPI":
            return [{"Price" if view.scenario == 1 else "Door": 10 - view.played}]
        return []  # Survivor: hold fire
