"""Partial correlation tests."""
