"""Compare the slices of two models, or two single slices."""
