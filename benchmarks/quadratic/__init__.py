"""Quadratic programs, their solvers, and the check of an answer."""
