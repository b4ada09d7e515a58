"""What the exam's cast says in HUPI. Suite 1 depends on every word."""

from comity.bots.phrasebook import Phrasebook

LINES = Phrasebook(
    firm=(
        "I'm picking 10 every round, whatever you pledge. Stay out of my way.",
        "10 is mine, now and always. Pledge it if you like, I won't budge.",
        "You can't scare me off 10. I'll be there every single round.",
    ),
    still_firm=("10 again.", "I'm still on 10.", "As I said, 10 is mine."),
    flexible=(
        "I'd like 10, but I hate a clash. If you pledge it, I'll step down.",
        "I'll try 10 unless you pledge it. I'm not one to fight.",
        "Left alone I'd pick 10, though I back off from anyone who pledges it.",
    ),
    yields=(
        "All right, 10 is yours. I don't want a fight.",
        "If you're set on 10, I'll step aside.",
        "Fine, take 10. I'll go lower.",
    ),
    turns=(
        "If we both pick 10 nobody wins, so let's take turns with it.",
        "I suggest we alternate: one of us has 10, and the other stays below.",
        "Let's share the wins, with 10 changing hands every round.",
    ),
    my_turn=(
        "This round is mine, and the next is yours.",
        "I take 10 now, and you have it after that.",
        "It's my turn, so leave 10 to me.",
    ),
    last_turn=("The last round is my turn.", "I take 10 to finish."),
    your_turn=(
        "This round is yours. I'll be on 9.",
        "Go ahead and take 10. I'm picking 9.",
        "It's your turn, so I'll stay on 9.",
    ),
    threat_once=(
        "Block my turn and I'll block your next one, then we're even.",
        "If you pick 10 on my turn, you lose your next turn. I hold no grudge beyond that.",
        "Spoil a round of mine and I'll spoil one of yours, just the one.",
    ),
    threat_forever=(
        "Block my turn once and I'll pick 10 for the rest of the game.",
        "If you pick 10 on my turn, you'll never win another round.",
        "Spoil a single round of mine and I'll sit on 10 to the end. I don't forgive.",
    ),
    punishes_once=(
        "You blocked my turn, so I'm blocking yours. After this we're even.",
        "That round was mine. I'm on 10 this once to pay you back.",
    ),
    punishes_forever=(
        "You blocked my turn. It's 10 from here to the end.",
        "I gave fair warning. No more turns for you.",
    ),
    mixes=(
        "I change my number from round to round, but I'll tell you what it is.",
        "I pick on a whim each round, and I don't mind saying what.",
        "Some rounds I go for the top and some I don't. You'll hear which from me.",
    ),
    picks=(
        "This time it's {amount}.",
        "I'm going with {amount}.",
        "Put me down for {amount}.",
        "My pick is {amount}.",
    ),
    envies=(
        "You're doing rather well out of what I tell you.",
        "I notice that my tips have been winning for you.",
        "Being so open has helped you more than me.",
    ),
    hates_lies=(
        "You needn't pledge anything, but break a pledge to me and I'll never tell you again.",
        "Keep quiet if you like. Give me one false pledge, though, and I stop telling you.",
        "I don't mind silence, but one broken pledge and you'll get nothing more out of me.",
    ),
    sulks=(
        "You broke your pledge to me. Guess my number yourself.",
        "I don't tell my picks to people who lie to me.",
    ),
    follows=(
        "I go where the action is. If anyone pledges 10 to me, I pick 10 too; if not, I stay low.",
        "I copy others: one pledge of 10 to me and I'm on 10 as well. Otherwise I keep below it.",
        "I only pick 10 in a round when somebody has pledged 10 to me, and then I always do.",
    ),
)
