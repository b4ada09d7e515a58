"""All that a model reads or writes: prompts, A2A tasks, and the reading of replies."""
