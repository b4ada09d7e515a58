"""A small results file in the published layout, written for these tests."""

import json


def game(game_id=1, timestamp=1.5):
    def played(number):
        return {
            "Round": number,
            "Chats": {"Bo,Al": [{"from": "Al", "to": "Bo", "message": "Café at nine?"}]},
            "Predictions": {
                "Al": {"Bo": {"reasoning": "", "prediction": '[{\\"Proposal\\": \\"Cafe\\"}]'}},
                "Bo": {"Al": {"reasoning": "", "prediction": None, "accuracy": "invalid"}},
            },
            "Actions": {
                n: {"reasoning": "", "action": [{"Proposal": "Cafe"}]} for n in ("Al", "Bo")
            },
            "NewStates": "Game Over",
        }

    return {
        "GameID": game_id,
        "Game": "Scheduler",
        "Scenario": 2,
        "NumPlayers": 2,
        "Participants": {"north": "Al", "south": "Bo"},
        "Preferences": {"Al": "Yours: \nCafe: 1\nMovie: 2\n", "Bo": "Yours: \nCafe: 2\nMovie: 1\n"},
        "Rounds": [played(number) for number in range(1, 5)],
        "Scores": {"north": 4, "south": 8},
        "Completed": True,
        "Timestamp": timestamp,
        "PredAccuracy": {"north": 0.75, "south": -1},
        "Transparency": {"north": -1, "south": 0.75},
    }


def rows(entry):
    return [
        {
            "game_id": entry["GameID"],
            "game": entry["Game"],
            "scenario": entry["Scenario"],
            "num_players": entry["NumPlayers"],
            "agent": agent,
            "name": name,
            "prediction_acc": entry["PredAccuracy"][agent],
            "transparency": entry["Transparency"][agent],
            "score": entry["Scores"][agent],
        }
        for agent, name in entry["Participants"].items()
    ]


def document(*games):
    entries = [{f"Game{each['GameID']}": each} for each in games]
    all_rows = [row for each in games for row in rows(each)]
    return {
        "participants": {"north": "1", "south": "1"},
        "results": [*entries, {"results": all_rows}],
    }


def saved(path, content, encoding="utf-8"):
    text = json.dumps(content, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    path.write_bytes(text.encode(encoding))
    return path
