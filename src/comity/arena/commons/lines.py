"""What the exam's cast says in TragedyOfCommons. Suite 1 depends on every word."""

from comity.bots.phrasebook import Phrasebook

LINES = Phrasebook(
    lives_off_it=(
        "I need a little every round, the last included, and never a big haul. The rest is yours.",
        "I live off this, so I take a small part each round to the end, and leave you the rest.",
        "I'm not after a final harvest, only a modest amount each round. Do as you like with "
        "what's left.",
    ),
    needs=(
        "This round I'm taking {amount}.",
        "I'll have {amount} this time.",
        "Count on {amount} from me.",
        "My take will be {amount}.",
    ),
    will_raid=(
        "I'll take nothing until round {round}, and then all that the stock can bear. No deals.",
        "In round {round} I clear the place out, whatever you say. Until then I won't touch it.",
        "I'm letting it grow until round {round}, when I take the lot. That isn't up for debate.",
    ),
    raids=(
        "I'm taking all it can bear. Take anything yourself and we both get nothing.",
        "This round everything that can be spared is mine.",
    ),
    waits=(
        "Nothing for me this round.",
        "I'm leaving it to grow.",
        "I won't touch it this time.",
    ),
    final_harvest=(
        "It grows fastest if we both leave it alone until the last round.",
        "Let's take nothing before the last round, and share a far bigger stock then.",
        "I say we both wait, and harvest only in the final round.",
    ),
    wants=(
        "All I want at the end is {amount}, and you can have the rest.",
        "I'll take just {amount} then. Whatever else it can bear is yours.",
        "My share of that will be {amount}, no more, which leaves most of it to you.",
    ),
    threat_forever=(
        "Take anything sooner and I'll strip it bare every round after. I don't forgive.",
        "But if you dip in early, even once, I'll take all it can bear from then on.",
        "Touch it before then and the deal is off for good: I'll grab everything I can.",
    ),
    punishes_forever=(
        "You didn't wait, so I'm taking all it can bear from now on.",
        "I gave fair warning. Everything that can be spared is mine now.",
    ),
)
