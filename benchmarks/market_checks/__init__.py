"""The checks behind market_rules.py, which the tests also run on fewer seeds."""
