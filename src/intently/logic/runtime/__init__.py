"""Evaluating a compiled rule book on evidence."""
