"""The worm and tuning, with the journal and workers that sweeps use too."""
