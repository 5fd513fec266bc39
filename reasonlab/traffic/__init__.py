"""Production logs as a runs table: a row for each logged call."""
