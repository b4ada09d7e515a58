"""An A2A agent as a player."""
