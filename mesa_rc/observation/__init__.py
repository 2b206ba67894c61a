"""Functions from what the agents do to the features that a readout sees."""
