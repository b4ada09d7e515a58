"""The green agent: an AgentBeats assessor that gives A2A agents the exam or a tournament."""
