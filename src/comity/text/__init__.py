"""All that a model reads or writes: backstories, prompts, and the reading of replies."""
