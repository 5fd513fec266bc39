"""The store, and tables in files."""
