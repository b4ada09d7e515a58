"""The arena and the market as numeric environments, for reinforcement learning."""

from comity.extras import require_extra

require_extra("rl")

from comity.rl.arena import arena_env, parallel_env  # noqa: E402
from comity.rl.coding import action_mask, decode, encode  # noqa: E402
from comity.rl.market import market_env  # noqa: E402

__all__ = ["action_mask", "arena_env", "decode", "encode", "market_env", "parallel_env"]
