"""Every game and market task as prompts, replies and rewards, here and in the OpenEnv server."""
