"""One module for each command. Its `main` imports what it needs, so that help is instant."""
