"""Junction structure and lane matching."""
