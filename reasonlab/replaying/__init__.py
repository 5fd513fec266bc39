"""Send a sample of a log's calls again, at other settings."""
