"""Cut a trace, and ask what the model would have answered there."""
