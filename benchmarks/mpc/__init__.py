"""Closed-loop model predictive control: the plants, and the controllers that are compared."""
