"""The checks that `benchmarks/barter.py` prints."""
