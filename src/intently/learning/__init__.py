"""Classifiers that anticipate intentions, and their evaluation."""
