"""Task files, and the checked tasks that a sweep runs."""
