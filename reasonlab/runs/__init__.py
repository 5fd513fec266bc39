"""The runs table: its columns, effort levels and prices."""
