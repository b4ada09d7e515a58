"""Plans matches and episodes, and plays them into a run folder within its limits."""
