"""Tests of a gene: the rare variants of a region, taken together (Persyn et al. 2018)."""
