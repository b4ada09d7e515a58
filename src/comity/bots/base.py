"""What every arena bot is."""

from abc import ABC, abstractmethod

from comity.match import Reply, Request


class Bot(ABC):
    """A pure function of the request. A released one never changes: add a newer `version`."""

    name: str
    version: int = 1

    @abstractmethod
    def reply(self, request: Request) -> Reply: ...
