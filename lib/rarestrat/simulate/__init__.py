"""Populations, genealogies, genotypes, risk and traits."""
