"""The highway code and its warnings. These modules measure; the books in `rules/code` decide."""
