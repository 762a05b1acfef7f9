"""Fit a recipe; validate it, hold samples out, permute."""
