"""The boundary to causal-learn. No other part of the package imports it."""
