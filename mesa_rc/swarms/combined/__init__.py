"""Ants and birds under one input, without interaction (thesis section 3.1.3)."""
