"""What all searches share: scoring a run, the workers that do it, and the journal on disk."""
