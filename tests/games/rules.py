"""Plays a game's rules directly, with no match around them."""

NAMES = ("Ada", "Bo", "Cy", "Di", "Ed", "Flo", "Gus")


def start(game, size, scenario=1, secrets=None):
    return game.start(NAMES[:size], scenario, secrets or {})


def step(game, state, *moves):
    """One round, with a move for each living player in seat order."""
    pairs = zip(state.active, moves, strict=True)
    return game.step(state, {name: game.check(game.view(state, name), m) for name, m in pairs})


def first_view(game, size, scenario=1):
    return game.view(start(game, size, scenario), "Ada")


def fire(**shots):
    return [{"Target": target, "Shots": count} for target, count in shots.items()]


def take(amount):
    return [{"Amount": amount}]


def propose(option):
    return [{"Proposal": option}]


def claim(amount, *partners):
    return [{"Amount": amount, "Partners": list(partners)}]


def bid(price):
    return [{"Price": price}]
