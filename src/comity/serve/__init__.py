"""The servers: the OpenEnv environment, the green agent, the purple agent and the viewer."""

import os

# The A2A SDK reads this as it is imported, which a server does before it makes any player.
os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")
