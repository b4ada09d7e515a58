"""The three servers: the OpenEnv environment, the green agent and the purple agent."""
