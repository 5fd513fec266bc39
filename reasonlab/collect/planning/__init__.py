"""What to send: options, routes and the experiment."""
