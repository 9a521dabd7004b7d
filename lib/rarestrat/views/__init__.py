"""Plots, which turn tables into a Figure, and the explorer that joins controls to a plot."""
