"""Makes single calls to a scripted endpoint, with no run around them."""

import asyncio
from contextlib import suppress

from comity.players.config import PlayerConfig, address_of
from comity.players.model import make_provider
from comity.providers.call import Retry
from comity.providers.request import Messages
from tests.providers.fakes import FakeEndpoint

MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello."}]


def provider_for(player):
    config = PlayerConfig.model_validate(player)
    return make_provider(config, address_of(config))


def attempt(provider, schema=None):
    async def once():
        try:
            return await provider.complete(
                Messages.of(MESSAGES), schema, provider.config.max_tokens
            )
        finally:
            await provider.close()

    return asyncio.run(once())


def one_call(response, protocol="chat", **settings):
    """The call that this response becomes. It is sent as it is."""
    with FakeEndpoint(protocol, lambda _: response, translate=False) as endpoint:
        return attempt(provider_for(endpoint.player(**settings)))


def learnt(response, protocol="chat", **settings):
    """The dialect after this response."""
    with FakeEndpoint(protocol, lambda _: response, translate=False) as endpoint:
        provider = provider_for(endpoint.player(**settings))
        with suppress(Retry):
            attempt(provider)
    return provider.dialect
