"""One module for each command. Its `main` imports the library, so that help is instant."""
