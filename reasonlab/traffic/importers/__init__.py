"""One module for each kind of log. `kinds.py` has a row for each."""
