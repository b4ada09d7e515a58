"""Says in words where results came from, for the notes under tables, figures and the page."""

import json
from collections.abc import Iterable, Iterator, Mapping

from comity.players.config import MODEL_KINDS
from comity.store.provenance import PlayerOrigin, Provenance


def provenance_summary(provenance: Provenance) -> list[str]:
    lines = [f"Made by Comity {provenance.comity}."]
    if provenance.first:
        dates = " to ".join(dict.fromkeys(filter(None, (provenance.first, provenance.last))))
        lines.append(f"Played: {dates}.")
    if provenance.games:
        lines.append(f"Games: {', '.join(provenance.games)}.")
    return lines


def provenance_lines(provenance: Provenance) -> list[str]:
    lines = provenance_summary(provenance)
    for run in provenance.runs:
        details = [*_pairs(run.programs), *(f"{k} v{n}" for k, n in run.versions.items())]
        details += _pairs(run.settings)
        lines.append(f"Run ({run.part}), started {run.started}: {'; '.join(details)}.")
    lines += map(_player, provenance.players)
    if provenance.imported_from:
        lines.append(f"Imported from: {', '.join(provenance.imported_from)}.")
    return lines


def _player(player: PlayerOrigin) -> str:
    parts = [":".join(filter(None, (player.kind, player.model)))]
    if player.kind in MODEL_KINDS:
        models = [f"{each.model} ({each.calls:,} calls)" for each in player.served]
        parts.append(
            f"served by {', '.join(models)}"
            if models
            else "the server did not say which model answered"
        )
        parts += [*_pairs(player.settings)] or ["the server's own settings"]
    if player.called:
        models = [f"{each.model} ({each.calls:,} calls)" for each in player.called]
        parts += [f"it called {', '.join(models)}", *_pairs(player.settings)]
    return f"Player {player.name}: {'; '.join(parts)}."


def _pairs(settings: Mapping[str, object]) -> Iterator[str]:
    for key, value in settings.items():
        if value not in (None, [], {}):
            yield f"{key.replace('_', ' ')} {_text(value)}"


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return f"({', '.join(_pairs(value))})"
    if isinstance(value, str):
        return value
    return ", ".join(map(_text, value)) if isinstance(value, Iterable) else json.dumps(value)
