import pytest

from comity.errors import InputError
from comity.players.config import PlayerConfig, address_of


@pytest.mark.parametrize("host", ["llm.example", "myhost/v1", "http:/myhost/v1", "127.0.0.1"])
def test_a_mistyped_address_is_refused_before_its_key_can_go_elsewhere(host):
    with pytest.raises(InputError, match="no address"):
        PlayerConfig.parse(f"openai:m@{host}", key_env="MY_KEY")


@pytest.mark.parametrize("model", ["@cf/meta/llama-3.1", "claude@20250101"])
def test_a_models_name_may_hold_an_at_sign(model):
    address = address_of(PlayerConfig.parse(f"openai:{model}@http://127.0.0.1:1/v1"))
    assert (address.model, address.base_url) == (model, "http://127.0.0.1:1/v1")


def test_the_same_name_behind_another_gateway_is_another_player(monkeypatch):
    identities = set()
    for port in (1, 2):
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
        identities.add(PlayerConfig.parse("openai:m").identity)
    assert len(identities) == 2
