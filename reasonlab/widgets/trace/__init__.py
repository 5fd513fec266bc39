"""The TraceViewer: one trace, shaded by what the model would have answered along it."""
