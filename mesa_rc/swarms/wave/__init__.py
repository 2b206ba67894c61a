"""Geese in single file, through which a turn travels from front to back."""
