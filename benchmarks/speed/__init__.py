"""The speed benchmark. Each topic file has `CHECKS`, and each check yields rows of one table."""
