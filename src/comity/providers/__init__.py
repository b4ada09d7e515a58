"""Calls to models and remote agents.

- `errors`: which of a provider's errors means what. A new error is one row there.
- `openai`, `anthropic`, `inspect`: one protocol each, on `base` and `http`.
- `request`, `dialect`: what is sent, and how it is adapted when an endpoint refuses it.
- `replies`: a reply's usage and finish reason.
- `outages`: the exceptions that break off a match without a loss.
"""
