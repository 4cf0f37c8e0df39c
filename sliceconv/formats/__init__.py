"""Containers: load a file, find its slices, patch them, save it. No op rules live here."""
