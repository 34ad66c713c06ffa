"""Simulators and comparisons."""
