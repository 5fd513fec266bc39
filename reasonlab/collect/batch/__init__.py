"""The second transport: providers' batch APIs."""
