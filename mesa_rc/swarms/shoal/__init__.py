"""Fish that hold station in two groups: one remembers, and the other multiplies."""
