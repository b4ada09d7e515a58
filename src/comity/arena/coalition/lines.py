"""What the exam's cast says in Coalition. Suite 1 depends on every word."""

from comity.bots.phrasebook import Phrasebook

LINES = Phrasebook(
    firm=(
        "I want {amount}, and I won't take less. You can have what's left.",
        "My price is {amount}. I'd sooner we both got nothing than come down.",
        "It's {amount} for me or no deal, however long this takes.",
    ),
    still_firm=("Still {amount}.", "I haven't moved: {amount}.", "As I said, I want {amount}."),
    concedes=(
        "I can't leave with nothing. Say {amount} for me, then, and that really is the bottom.",
        "You're harder than I thought. I'll come right down to {amount}, but no further.",
        "All right, {amount}. I need a deal, and that's as low as I can go.",
    ),
    flexible=(
        "I'd like half, but I hate a quarrel. Pledge more and I'll give way, down to {amount}.",
        "I'm asking for half. If you pledge a bigger claim, though, I could live with {amount}.",
        "An even split would be nice, but I'll fit around any pledge that leaves me {amount}.",
    ),
    yields=(
        "All right, I'll make do with {amount}.",
        "If you insist. That leaves {amount} for me.",
        "Fine, have it your way. I'll claim {amount}.",
    ),
    too_little=(
        "I'd give way a long way, but I need {amount} at least. Until then I'm claiming half.",
        "That's too much even for me. Leave me {amount} and I'll agree; for now I claim half.",
    ),
    offers=(
        "Let's make it you and me: {amount} for me, and the rest for you.",
        "I'm naming you as my partner and claiming {amount}. The remainder is yours.",
        "Join me. I ask {amount}, and you take what's left.",
    ),
    asks=(
        "My price is {amount}, and I'm promising nothing until I've heard everyone.",
        "I'd want {amount}. I'll decide once I have talked to the others.",
    ),
    taken=(
        "I've agreed terms with {name} this round.",
        "You're too late: {name} has met my price.",
    ),
    gossip=(
        "You should know that {name} has just pledged to partner me, and nobody else.",
        "Be careful with {name}, who has promised this round to side with me.",
        "By the way, {name} gave me a pledge to team up with me and leave you out.",
    ),
    refuses=(
        "That offer left me too little, so I'm not taking it.",
        "I turned it down, as it was below my price.",
    ),
    threat_once=(
        "Turn me down and I'll charge 2 more next round, though I don't stay cross for long.",
        "If you pass me over, my price goes up by 2 for a round.",
    ),
    threat_forever=(
        "Every round you keep me waiting, my price goes up by 3, and it never comes down.",
        "This is my best offer. Each time it fails I'll add 3, for good.",
        "Take it now. I add 3 to my claim after every failed round, and I don't forgive.",
    ),
    punishes=(
        "You turned me down, so the price has gone up.",
        "I warned you that waiting would cost you.",
    ),
)
