"""Which matches are played, on which seeds."""
