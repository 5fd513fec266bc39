"""`load`, and its readers for the logs of other tools. They parse replies with the same code as live calls."""
