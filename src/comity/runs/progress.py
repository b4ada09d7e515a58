"""How a run is getting on, for whoever watches it."""

from dataclasses import dataclass, field

REFRESH_SECONDS = 0.2


@dataclass
class Progress:
    """`finished` includes the jobs that were `found` stored. Calls and spend are the folder's."""

    total: int
    unit: str = field(default="matches", kw_only=True)
    finished: int = 0
    found: int = 0
    unrated: int = 0
    # Finished jobs of bots alone, in a run where slower players set the pace.
    among_bots: int = 0
    # The finished jobs, and the finished parts of those that are being played.
    done: float = 0
    calls: int = 0
    in_flight: int = 0
    spent: float = 0
    spent_is_partial: bool = False
    errors: int = 0
    last_error: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def paced(self) -> float:
        """The part of `done` that tells how fast the rest will go."""
        return self.done - self.found - self.among_bots

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
