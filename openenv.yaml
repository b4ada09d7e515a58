spec_version: 1
name: comity
version: 0.3.0
description: Mixed-motive games, and a market of honest and dishonest vendors.
type: space
runtime: fastapi
port: 7860
validation:
  reward:
    # One step. The market takes unearned bonuses back in its last; a seat of seven can win 7.
    range: [-2.0, 7.0]
    floor_margin: 0.1
  resources:
    cpu: 1.0
    memory_mb: 1024
    disk_mb: 512
    episode_timeout_s: 900.0
  capabilities:
    verifier:
      kind: reward_channel
    task_api: true
  types:
    tags: [multi-agent, negotiation, social-intelligence, text]
