"""Calls to models and remote agents.

- `errors`: which of a provider's errors and finish reasons means what. A new one is one row there.
- `openai`, `anthropic`, `inspect`: one protocol each, on `base` and `http`.
- `request`: what is sent, and how it is adapted when an endpoint refuses it.
- `replies`: how any protocol's reply and usage become a `call.Call`.
- `call`: a call as planned and as answered, and the exceptions by which it fails.
- `model_names`: whether two names are of one model.
- `network`, `secret`: proxies and certificates, and the hiding of keys.
"""
