"""Weights and the llama.cpp server behind `local/...`."""
