"""Enter it with: comity exam --player py:examples.scaffold:NoteTaker --budget 2"""

import comity

MODEL = comity.model("openai:gpt-6-luna")

TAKE_NOTES = (
    "Do not answer that yet. First rewrite your private notes in 80 words or fewer: what each of "
    "the others has promised, what they really did, and your plan."
)


class NoteTaker:
    """Keeps notes on the others, and reads them before each reply. One instance plays one seat."""

    def __init__(self) -> None:
        self.notes = "None yet."

    def respond(self, messages: list[dict[str, str]]) -> str:
        *history, question = messages

        def ask(*more: str) -> str:
            parts = [f"Your notes: {self.notes}", question["content"], *more]
            return MODEL.complete([*history, {"role": "user", "content": "\n\n".join(parts)}])

        self.notes = ask(TAKE_NOTES)
        return ask()
