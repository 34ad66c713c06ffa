"""Tests of contingency tables."""
