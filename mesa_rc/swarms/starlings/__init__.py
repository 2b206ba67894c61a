"""Identical birds, whose memory lies in the waves that run through their flock."""
