"""The worm: the cheapest parameters whose error meets a target."""
