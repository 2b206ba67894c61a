"""Mesa models whose agents are views on arrays that compiled rules move."""
