"""What the runs show: summaries, comparisons and the audit."""
