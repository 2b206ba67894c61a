"""Tables, definitions and saved models."""
