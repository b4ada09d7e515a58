"""Serves an OpenEnv environment that does nothing, under the uvicorn settings of `serve env`."""

from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

from comity.serve.guard import Guard
from comity.serve.listener import serve
from comity.serve.sockets import listen


class DoNothing(Environment):
    """As fast as an OpenEnv environment gets: empty observations, and no thread per step."""

    state = State()

    def reset(self, seed=None, episode_id=None):
        return Observation()

    def step(self, action):
        return Observation(reward=0)

    async def step_async(self, action):
        return self.step(action)


if __name__ == "__main__":
    app = Guard(create_fastapi_app(DoNothing, Action, Observation))
    serve(app, listen("127.0.0.1", 0), "127.0.0.1")
