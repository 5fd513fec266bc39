"""`load`, and the files of other tools, which it reads through the same wire formats as live calls."""
