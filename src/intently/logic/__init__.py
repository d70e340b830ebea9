"""Rule books, circuits, inference and explanation. Nothing here knows about roads."""
