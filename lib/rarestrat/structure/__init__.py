"""Measures of population structure, on plain genotype matrices."""
