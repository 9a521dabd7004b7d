"""Parameters in, tidy tables out."""
