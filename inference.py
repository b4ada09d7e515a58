"""Plays the four market tasks with the model in API_BASE_URL and MODEL_NAME.

The key is HF_TOKEN or OPENAI_API_KEY; with neither, the heuristic bot plays.
See docs/reference/market.md.
"""

import sys

from comity.cli.inference import main

if __name__ == "__main__":
    sys.exit(main())
