"""What an answer commits to, and whether two answers are equal."""
