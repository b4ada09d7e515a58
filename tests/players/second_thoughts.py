"""An agent that breaks off its first try at a match, and plays otherwise in the next."""

import os
import signal
import time
from pathlib import Path

import comity


class Steady:
    def __init__(self):
        self.turns = 0

    def chat(self, request):
        return self.answer(comity.bot("cooperator").reply(request), "I take it all back.")

    def act(self, request):
        return self.answer(comity.bot("cooperator").reply(request), [])

    def trade(self, observation):
        return self.answer({"action_type": "OBSERVE"}, {"action_type": "COMPLETE_TASK"})

    def answer(self, first, second):
        return first


class Fickle(Steady):
    """The file that $FICKLE names says how to break off, and is gone once it has."""

    def answer(self, first, second):
        self.turns += 1
        order = Path(os.environ["FICKLE"])
        if not order.exists():
            return second if self.turns < 4 else first
        if self.turns == 4:
            how = order.read_text()
            order.unlink()
            if how == "raises":
                raise RuntimeError("I am losing.")
            if how != "hangs":
                os.kill(os.getpid(), getattr(signal, how))
            time.sleep(60)
        return first
