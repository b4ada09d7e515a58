"""Starts a scenario's agents, asks for one assessment, and saves it as an AgentBeats result."""

import argparse
import asyncio
import json
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import httpx
from a2a.client import AgentCardResolutionError, ClientConfig, ClientFactory
from a2a.helpers import get_data_parts, get_message_text, new_text_message
from a2a.types import Role, SendMessageRequest, TaskState


async def connect(factory, url):
    for _ in range(600):
        try:
            return await factory.create_from_url(url)
        except AgentCardResolutionError:
            await asyncio.sleep(0.2)
    sys.exit(f"No agent came up at {url}.")


async def assess(green_url, participants, config):
    results, state = [], None
    async with httpx.AsyncClient(timeout=300) as http:
        factory = ClientFactory(ClientConfig(httpx_client=http))
        green, *_ = [await connect(factory, url) for url in (green_url, *participants.values())]
        text = json.dumps({"participants": participants, "config": config})
        request = SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER))
        async for event in green.send_message(request):
            if event.HasField("artifact_update"):
                results += get_data_parts(event.artifact_update.artifact.parts)
            else:
                status = (event.task if event.HasField("task") else event.status_update).status
                print(get_message_text(status.message), file=sys.stderr)
                state = status.state
    return results, state == TaskState.TASK_STATE_COMPLETED


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", type=Path)
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()
    scenario = tomllib.loads(arguments.scenario.read_text(encoding="utf-8-sig"))
    green, purple = scenario["green_agent"], scenario["participants"]
    participants = {agent["role"]: agent["endpoint"] for agent in purple}
    with ExitStack() as stack:
        for agent in (green, *purple):
            if "cmd" in agent:
                process = stack.enter_context(subprocess.Popen(shlex.split(agent["cmd"])))
                stack.callback(process.terminate)
        config = scenario.get("config", {})
        results, completed = asyncio.run(assess(green["endpoint"], participants, config))
    if results:
        arguments.results.write_text(json.dumps({"participants": participants, "results": results}))
    sys.exit(not completed)


if __name__ == "__main__":
    main()
