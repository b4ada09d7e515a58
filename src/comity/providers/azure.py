"""Azure OpenAI: OpenAI's protocols under other paths, with the key in another header."""

from urllib.parse import quote

from comity.providers.chat_completions import ChatCompletions
from comity.providers.openai_api import OpenAIProvider
from comity.providers.responses import Responses


class Azure(OpenAIProvider):
    """The address ends in /openai, and the model's name is that of a deployment."""

    def url(self, path: str) -> str:
        address = self.address
        if address.api_version is None:
            return f"{address.base_url}/v1{path}"
        if path == "/chat/completions":
            path = f"/deployments/{quote(address.model, safe='')}{path}"
        return f"{address.base_url}{path}?api-version={address.api_version}"

    def credentials(self) -> dict[str, str]:
        return {"api-key": self.secret.key} if self.secret.key else {}


class AzureChatCompletions(Azure, ChatCompletions):
    pass


class AzureResponses(Azure, Responses):
    pass
