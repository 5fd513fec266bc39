"""What can be called: providers, models and their listings."""
