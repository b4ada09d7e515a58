"""Scripted strategies: a view in, a move out."""
