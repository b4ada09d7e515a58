"""The exams that a folder has imported. Each is played again before it gets a score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from comity.errors import Disagreement, InputError
from comity.exam import find_suite
from comity.exam.suites import replay_setup, setup_of
from comity.players.config import MODEL_KINDS
from comity.store.folder import RunFolder
from comity.store.provenance import ImportedExam, ImportedFile, Provenance, imported_files
from comity.store.records import StoredMatch, has_match, load_match


@dataclass(frozen=True)
class CheckedExam:
    """An imported exam with its replayed matches by place, or else the `fault` that bars it."""

    claimed: ImportedExam
    source: str
    # Whether its file says that the player is a model. Only code can choose when to fail.
    is_model: bool
    matches: dict[int, StoredMatch]
    fault: str | None = None

    @property
    def note(self) -> str:
        return f"The exam of {self.claimed.agent} in {self.source} gets no score: {self.fault}."


def imported_exams(folder: RunFolder) -> list[CheckedExam]:
    """Each imported exam, but for one that was later imported again with more of its matches."""
    found = [exam for file in imported_files(folder) for exam in checked_exams(folder, file)]
    scored = [set(exam.claimed.matches) for exam in found if exam.fault is None]
    return [
        exam
        for exam in found
        if exam.fault is None or not any(set(exam.claimed.matches) < ids for ids in scored)
    ]


def checked_exams(folder: RunFolder, file: ImportedFile) -> Iterator[CheckedExam]:
    """Checks the exams of one file, whose matches the folder holds."""
    players = Provenance.model_validate(file.provenance).players if file.provenance else []
    models = {player.name for player in players if player.kind in MODEL_KINDS}
    for exam in file.exams:
        try:
            yield CheckedExam(exam, file.source, exam.agent in models, _replayed(folder, exam))
        except (Disagreement, InputError) as error:
            yield CheckedExam(exam, file.source, exam.agent in models, {}, str(error).rstrip("."))


def _replayed(folder: RunFolder, exam: ImportedExam) -> dict[int, StoredMatch]:
    """Raises unless every match of the test set is there once, and replays as it is written."""
    if exam.live_cast:
        raise Disagreement(
            "a model played its cast, which no script can check. Share its run folder instead"
        )
    length = find_suite(exam.suite).length(exam.seed, exam.length)
    matches: dict[int, StoredMatch] = {}
    for stored in (load_match(folder, each) for each in exam.matches if has_match(folder, each)):
        record, mark = stored.record, stored.record.exam
        try:
            if mark is None or (mark.suite, mark.paper) != (exam.suite, exam.seed):
                raise Disagreement("it is of another test set")
            if mark.place in matches or mark.place >= length:
                raise Disagreement("it takes a place in the test set that is not free")
            setup = setup_of(record)
            if record.agents[setup.seat] != exam.agent:
                raise Disagreement("another agent played it")
            if record.defect:
                raise Disagreement(record.defect)
            matches[mark.place] = replace(stored, record=replay_setup(setup, record))
        except Disagreement as error:
            raise Disagreement(f"in match {stored.id[:8]}, {error}") from None
    if missing := length - len(matches):
        raise Disagreement(f"{missing:,} of its {length:,} matches are missing")
    return matches
