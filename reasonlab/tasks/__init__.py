"""Task files, and graders that make no call."""
