"""Readers for recordings, maps and tables."""
