"""A seat for a person: plain questions in the terminal, and no JSON to type."""
