"""The parts of `benchmarks.ranking`."""
