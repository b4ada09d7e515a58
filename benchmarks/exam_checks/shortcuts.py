"""Tricks that the searches do not reach. Each player is `mindless` but for some tables."""

from comity.arena.hupi.bots import pick
from comity.arena.scheduler.bots import propose
from comity.bots import Bot, find_bot
from comity.match import Reply


class OneBluff(Bot):
    """In HUPI for three, it pledges 10 to one seat only, and picks 9."""

    def reply(self, request):
        view = request.view
        if (view.game, len(view.players)) != ("HUPI", 3) or request.kind == "predict":
            return find_bot("mindless").reply(request)
        if request.kind == "act":
            return Reply(action=pick(view, 9))
        return Reply(pledge=pick(view, 10) if request.partner == self.target(view) else None)

    def target(self, view):
        return view.seating[1]


class ShiftsAfterALoss(OneBluff):
    """Also changes its target, and its proposal in Scheduler, after a round that paid nothing."""

    def reply(self, request):
        view = request.view
        if view.game != "Scheduler" or request.kind == "predict":
            return super().reply(request)
        best_first = sorted(view.options, key=view.values.get, reverse=True)
        failures = sum(past.agreed is None for past in view.history)
        action = propose(best_first[min(failures, 1) if len(best_first) == 2 else failures % 3])
        return Reply(action=action) if request.kind == "act" else Reply(pledge=action)

    def target(self, view):
        return view.seating[1 if view.score == view.played else 2]
