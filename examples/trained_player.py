"""The policy that train.py saved, as a player. Enter it where it was trained:

    comity run --player py:examples.trained_player:Trained --player bot:stubborn \\
        --player bot:strategist --game TragedyOfCommons --min-size 3 --chat 0
    comity market --player py:examples.trained_player:Trained

It reads policy.zip in the working folder, or the file that POLICY_FILE names. It neither sends nor
reads messages, and bots act on each other's pledges, so --chat 0 is the setting that it has learnt.
It makes no predictions either, so its prediction skill means nothing.
"""

import os
from threading import Lock

from sb3_contrib import MaskablePPO

from comity import rl

# Loaded once, since Comity makes a new player for each seat.
MODEL = MaskablePPO.load(os.environ.get("POLICY_FILE", "policy.zip"), device="cpu")
# Seats call from threads of their own, and the model keeps its last distribution on itself.
MODEL_LOCK = Lock()


def choose(seen):
    features, mask = rl.encode(seen), rl.action_mask(seen)
    with MODEL_LOCK:
        action, _ = MODEL.predict(features, action_masks=mask, deterministic=True)
    return rl.decode(seen, action)


class Trained:
    def act(self, request):
        return choose(request.view)

    def trade(self, observation):
        return choose(observation)
