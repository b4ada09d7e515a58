"""Result files in the layout that AgentBeats publishes for SocialCOMPACT."""

from comity.store.agentbeats.importing import import_files
from comity.store.agentbeats.reading import ResultsFile, read_results_file
from comity.store.agentbeats.writing import game_entry, result_rows, write_results

__all__ = [
    "ResultsFile",
    "game_entry",
    "import_files",
    "read_results_file",
    "result_rows",
    "write_results",
]
