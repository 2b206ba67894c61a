"""A package, so that it comes before the `tests` that some of our dependencies install."""
