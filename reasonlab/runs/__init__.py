"""The base: effort levels, the runs table, prices, answers and storage."""
