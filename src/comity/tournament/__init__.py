"""Plans matches and market episodes, and plays them."""
