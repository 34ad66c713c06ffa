"""Tests for nonlinear dependence."""
