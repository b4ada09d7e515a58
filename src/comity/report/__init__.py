"""Lays results out for people and programs: tables, figures, transcripts and the HTML page."""
