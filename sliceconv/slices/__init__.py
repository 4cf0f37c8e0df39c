"""The normalizer: one canonical index, its normal forms and shapes, and a module for each dialect."""
