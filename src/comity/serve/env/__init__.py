"""The market and the arena as one OpenEnv environment, over WebSocket and over HTTP."""

import os

# Importing openenv imports Gradio and the Hugging Face hub, which both report usage by default.
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
