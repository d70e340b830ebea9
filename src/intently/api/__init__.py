"""The public functions. They compose capabilities, which exchange result tables."""
