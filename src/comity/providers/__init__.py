"""Calls to whoever answers from outside this process: protocols, retries and rate limits."""
