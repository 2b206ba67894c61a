"""The live view: a swarm that moves tick by tick, beside what it computes."""
