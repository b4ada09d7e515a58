"""The run folder: its SQLite file, and the ways in and out of it."""
