"""The results files that a run folder has taken in, and what each said about itself."""

from pydantic import BaseModel, JsonValue

from comity.seeds import identify
from comity.store.folder import RunFolder, has_table


class ImportedFile(BaseModel):
    """`outages_unknown` are those of its `agents` for whom it has no list of outages."""

    source: str
    agents: list[str]
    outages_unknown: list[str]
    provenance: JsonValue = None


def add_imported_file(folder: RunFolder, file: ImportedFile) -> None:
    """The caller commits."""
    key = identify(file.model_dump(exclude={"source"}))
    folder.db.execute("INSERT OR IGNORE INTO imports VALUES (?, ?)", (key, file.model_dump_json()))


def imported_files(folder: RunFolder) -> list[ImportedFile]:
    if not has_table(folder, "imports"):
        return []
    rows = folder.db.execute("SELECT file FROM imports ORDER BY id")
    return [ImportedFile.model_validate_json(text) for (text,) in rows]


def agents_with_known_outages(folder: RunFolder) -> set[str]:
    """Its own players, and the imported agents all of whose files list outages."""
    files = imported_files(folder)
    unknown = {agent for file in files for agent in file.outages_unknown}
    listed = {agent for file in files for agent in file.agents} - unknown
    return listed | {name for (name,) in folder.db.execute("SELECT name FROM players")}
