"""Restorations of the public-domain pictures that come with scikit-image, and who solves them."""
