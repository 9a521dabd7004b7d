"""Tests of association on plain matrices, and the laws of their statistics."""
