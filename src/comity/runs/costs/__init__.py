"""What a run will cost, what it has cost, and the budget that it must keep."""
