"""The front end: it runs the bytecode of a rule on symbolic values, and so emits its code."""
