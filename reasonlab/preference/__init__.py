"""Which of two settings a judge prefers."""
