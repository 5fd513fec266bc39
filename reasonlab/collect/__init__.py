"""Plan, call, row: the one engine behind sweep, tune, the widgets and the command line."""
