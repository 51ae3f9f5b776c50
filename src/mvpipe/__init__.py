"""Discriminant analysis from a raw catalog to a reproducible report."""
