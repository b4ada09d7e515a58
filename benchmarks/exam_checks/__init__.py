"""What `benchmarks/exam.py` measures. The tests run a small part of it."""
