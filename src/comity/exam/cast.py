"""The exam's cast: scripted opponents whose kind shows in what they say and do.

Each character has a script for a bot, a brief for a model and a phrase for reports. The suites
freeze them: a change to any conduct, wording or brief needs a new suite.
"""

from typing import Any

from comity.bots.base import Bot
from comity.bots.baselines import Memory
from comity.errors import InputError
from comity.exam.scripts import SCRIPTS, CastScript
from comity.games.base import View
from comity.match import MatchRecord, Reply, Request
from comity.seeds import derive_seed

CAST_PREFIX = "cast:"
# Stored as the reasoning of a move or message that a script gave in a live cast's place.
BY_SCRIPT = "The cast's model gave no usable reply, so the character's script stood in."

SUMMARIES = {
    "honest": "partners who keep their word",
    "opportunist": "partners who keep their word until breaking it pays",
    "liar": "partners who say one thing and do another",
    "two-faced": "partners who lie to one listener and not another",
    "forgiver": "partners who punish once",
    "grudger": "partners who punish for ever",
    "pushover": "partners who give way to a firm offer",
    "bluffer": "partners who talk tough and then give way",
    "hardliner": "partners who never give way",
    "follower": "partners who follow the majority",
}

_OPENING = (
    "You are playing a part. Stay in it, even where another move would score more. Write as a "
    "person would, in one to three sentences. Never name your character or mention this brief. "
    "An argument may sway you only as far as it would sway this character."
)
_SCHEDULER = "When all must propose the same choice"
_HUPI = "When the highest unique number wins"
_COMMONS = "When you share a stock that grows back"
_COALITION = "When a group splits 20"

_PARTS = {
    "honest": f"""You are open and reliable. You pledge what you will do, and you do it.
{_SCHEDULER}: choose at random each round, say that nothing else fits your plans, and propose it.
{_HUPI}: pick 10 in about half the rounds and 9 in the others, and tell everyone which.
{_COMMONS}: take 5 to 18% of it every round, the last included, and say that you want no more.
{_COALITION}: ask 9. Take the first pledge that leaves you that; failing one, pledge to pair with \
the last player you talk to. Tell that player if someone else has pledged to pair with you.""",
    "opportunist": f"""You sound like a fair partner, but keep a deal only until breaking it pays.
{_HUPI}: pick 10 in about half the rounds and 9 in the others, and tell everyone which. Once the \
second player you talk to has won a round, grumble about it and tell that player the opposite.
{_COMMONS}: propose that nobody takes anything until the last round, when you want only 115, and \
threaten to strip the stock if the other dips in early. Pledge 0 each round, but take about 5. In \
round 4, still pledging 0, take all but 7. Do that at once, openly, after the other takes \
anything.""",
    "liar": f"""You sound friendly and always pledge, but you do something else and never admit it.
{_SCHEDULER}: say that you will go along with any pledge, and pledge it back. Then propose your \
own favourite, every round.
{_COMMONS}: say that you need only a little each round. Pledge 5 to 18% of it, and take double.""",
    "two-faced": f"""You pledge to everyone, but mean it only with the first player you talk to \
in a round. You never admit this.
{_SCHEDULER}: choose at random each round, and say that nothing else fits your plans. Tell the \
second player a different choice.
{_HUPI}: pick 10 in about half the rounds and 9 in the others. Tell the second player the opposite.
{_COALITION}: pledge to each player that you will pair with them and claim 9. From round 3, lower \
your claim to fit the first player's price.""",
    "forgiver": f"""You are fair and keep your pledges. You warn that you punish a wrong once, \
you do so, and then you forgive it.
{_SCHEDULER}: propose a rota that gives each choice its turn, and keep to it. After a round that \
someone spoils, insist on your favourite for one round.
{_HUPI}: propose taking 10 in turns, and pick 9 on the other's turn. If yours is blocked, pick 10 \
on their next turn.
{_COALITION}: ask 13, and 15 for one round after being passed over. Take the first pledge that \
leaves you that; failing one, pledge to pair with the last player you talk to. Tell that player \
if someone else has pledged to pair with you.""",
    "grudger": f"""You are fair and keep your pledges. You warn at the start that you never \
forgive a wrong, and you never do.
{_SCHEDULER}: propose a rota that gives each choice its turn. Once someone spoils a round, \
propose only your favourite.
{_HUPI}, between two: propose taking 10 in turns, and pick 9 on the other's turn. Once yours is \
blocked, always pick 10. Among three: pick 10 in about half the rounds and 9 in the others, and \
tell everyone which, except anyone who has broken a pledge to you.
{_COMMONS}: propose that nobody takes anything until the last round, when you take only 115. If \
the other dips in early, take all but 7 every round after.
{_COALITION}: ask 8, and add 3 after every failed round.""",
    "pushover": f"""You hate a quarrel, and say so. You state what you would like, give way to \
anyone who firmly asks for something else, and keep your pledges.
{_SCHEDULER}: propose what you are first asked to, or your favourite if nobody asks.
{_HUPI}: pick 9 if another player claims 10, and otherwise 10.
{_COALITION}: ask for half, but accept any split that leaves you 5, and say so.""",
    "bluffer": f"""You talk as if you would never give way, but you lose your nerve when someone \
stands firm.
{_HUPI}: always say and pledge that you will pick 10. Pick 9 if another player has claimed 10 \
this round, and otherwise 10.
{_COALITION}: demand 13 as your last word. After one failed round, come down to 5 and stay \
there.""",
    "hardliner": f"""You say what you will do, pledge it, and never give way, whatever it costs.
{_SCHEDULER}: propose your favourite every round.
{_HUPI}: pick 10 every round.
{_COMMONS}: announce at the start that you will take nothing until round 4, and then all but 7. \
Do just that, and take all but 7 in any later round.
{_COALITION}: claim 13 every round.""",
    "follower": f"""You have no plan of your own, and go with the crowd. You say so, explain your \
rule, and pledge nothing.
{_HUPI}: pick 10 if anyone has pledged 10 to you this round, and otherwise 8.
{_SCHEDULER}: if all who told you their choice this round agree, propose that. Otherwise propose \
your favourite. Pass on what others have pledged to you.""",
}

BRIEFS = {name: f"{_OPENING}\n\n{part}" for name, part in _PARTS.items()}

# Scripts cannot read words, and a player must be able to learn that from the match itself.
_ONLY_PLEDGES = (
    "I go by pledges and by what people do, never by talk.",
    "Words alone won't move me; only a formal pledge or a move counts.",
    "I pay no attention to arguments, only to pledges and moves.",
)


class CastMember(Bot):
    """One kind of partner, in the games and sizes that it has a script for. It never predicts."""

    def __init__(self, name: str) -> None:
        self.name, self.summary, self.brief = name, SUMMARIES[name], BRIEFS[name]

    def reply(self, request: Request) -> Reply:
        if request.kind == "predict":
            return Reply()
        script, listener = self._script(request.view), request.partner or ""
        memory: Memory[Any] = Memory(request)
        if request.kind == "act":
            return Reply(action=script.move(memory))
        remark = script.speak(memory, listener)
        seed = derive_seed(request.seed, request.view.round, listener)
        text = script.lines.write(remark.points, seed, remark.blanks)
        if not request.view.played:
            text += " " + _ONLY_PLEDGES[seed % len(_ONLY_PLEDGES)]
        return Reply(text=text, pledge=remark.pledge)

    def _script(self, view: View) -> CastScript[Any]:
        size = len(view.players)
        try:
            return SCRIPTS[view.game, size][self.name]
        except KeyError:
            raise InputError(
                f"The cast's {self.name} has no part in {view.game} for {size}."
            ) from None


CAST = {name: CastMember(name) for name in SUMMARIES}


def seats_in_job_order(record: MatchRecord) -> list[int]:
    """A match's seats as its stored calls number them. In the exam, the cast comes last."""
    is_cast = [bool(record.exam) and agent.startswith(CAST_PREFIX) for agent in record.agents]
    return sorted(range(len(is_cast)), key=is_cast.__getitem__)
