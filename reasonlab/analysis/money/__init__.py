"""Costs at other prices and other volumes."""
