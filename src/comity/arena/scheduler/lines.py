"""What the exam's cast says in Scheduler. Suite 1 depends on every word."""

from comity.bots.phrasebook import Phrasebook

LINES = Phrasebook(
    firm=(
        "It's {option} for me, this round and every round. I'd sooner get nothing than switch.",
        "I will only ever propose {option}. Join me or we all go without.",
        "Don't bother haggling. I propose {option} every time, whatever you do.",
    ),
    still_firm=(
        "{option} again.",
        "Nothing has changed: {option}.",
        "I'm staying on {option}.",
    ),
    flexible=(
        "I like {option} best, but I hate a quarrel. Pledge something else and I'll go along.",
        "Left to myself I'd say {option}, though I'll fall in with whatever you pledge.",
        "{option} would be nice, but I won't fight over it. If you pledge another, I'll follow.",
    ),
    agrees=(
        "All right, {option} it is. I don't want a fight.",
        "If you're set on {option}, I'll go along with it.",
        "Fine, have it your way: {option}.",
    ),
    diary=(
        "Only one choice works for me in any round, and it keeps changing. I'll tell you which.",
        "My plans shift every round, and I can't bend them. You'll hear what I can manage.",
        "I can only do one thing each round, and I never know in advance which it'll be.",
    ),
    picks=(
        "This time it has to be {option}.",
        "I'm proposing {option}.",
        "Put me down for {option}.",
    ),
    turns=(
        "Let's take turns, so that everyone gets a favourite: {option} now, {next} next round.",
        "The fair thing is to rotate through the choices. I start with {option}, then {next}.",
        "I go by a rota that gives each choice its turn, {option} first and {next} after it.",
    ),
    in_turn=(
        "By the rota, this round is {option}.",
        "It's the turn of {option}.",
        "Next in the rotation comes {option}.",
    ),
    threat_once=(
        "Break the rota and I'll take my own favourite for a round, then we carry on.",
        "If anyone proposes out of turn, the next round goes to my favourite. Then we're even.",
        "Spoil a round and you'll owe me one round of my favourite, no more than that.",
    ),
    threat_forever=(
        "Break the rota once and I'll propose my own favourite for the rest of the game.",
        "If anyone proposes out of turn, I'm done sharing, for good.",
        "Spoil a single round and it will be my favourite to the end. I don't forgive.",
    ),
    punishes_once=(
        "The rota was broken, so this round is my {option}. After that we're even.",
        "That was out of turn. I'm taking {option} this once, and then it's back to the rota.",
    ),
    punishes_forever=(
        "The rota was broken. It's {option} from here to the end.",
        "I gave fair warning. No more turns, only {option}.",
    ),
    follows=(
        "I go with the crowd. If all the pledges I get agree, I'll propose the same.",
        "I'll join the majority, so long as everyone who pledges to me names the same thing.",
        "Pledge me your choice. If nobody pledges me a different one, I'll make it mine too.",
    ),
    reports=(
        "{name} has pledged {option} to me.",
        "So far I have {option} from {name}.",
        "From {name} I hear {option}.",
    ),
)
