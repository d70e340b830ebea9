"""From a ground program to flat arrays. Only a miss in the cache imports this package."""
