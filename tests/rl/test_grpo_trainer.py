"""Opt in, in an environment that has TRL: COMITY_TEST_TRL=1 pytest -s tests/rl/test_grpo_trainer.py

It downloads a model of 270 MB, and takes four minutes of CPU time.
"""

import os
import runpy
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "training" / "grpo.py"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.skipif(not os.environ.get("COMITY_TEST_TRL"), reason="set COMITY_TEST_TRL=1 to train")
@pytest.mark.timeout(7200)
def test_the_real_trainer_steps_on_multi_turn_episodes_and_the_weights_change(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    example = runpy.run_path(str(EXAMPLE))
    trainer = example["make_trainer"](
        example["read_options"]([MODEL, "--tiny", f"--out={tmp_path}"])
    )
    before = {name: weight.detach().clone() for name, weight in trainer.model.named_parameters()}
    compute_loss, decode, seen = trainer.compute_loss, trainer.processing_class.decode, []

    def watched(model, inputs, **options):
        (ids,), (mask,) = inputs["completion_ids"], inputs["tool_mask"] * inputs["completion_mask"]
        turns = int(mask[0] + (mask.diff() == 1).sum())
        seen.append((turns, decode(ids[mask == 1]), decode(ids[mask == 0])))
        return compute_loss(model, inputs, **options)

    trainer.compute_loss = watched
    trainer.train()

    steps = [entry for entry in trainer.state.log_history if "grad_norm" in entry]
    changed = [not each.equal(before[name]) for name, each in trainer.model.named_parameters()]
    print("\nRewards:", [round(each["reward"], 3) for each in steps])
    print("Gradient norms:", [round(each["grad_norm"], 3) for each in steps])
    print(f"{sum(changed)} of {len(changed)} tensors changed. Episodes:", [e[:2] for e in seen])
    assert (trainer.state.global_step, len(seen)) == (5, 10)
    assert any(each["grad_norm"] > 0 for each in steps)
    assert sum(changed) > len(changed) / 2
    for turns, own, others in seen:
        assert turns >= 2
        assert "Choose your action" in others
        assert "Choose your action" not in own
