"""Aligning a clean copy of one photograph, and taking it away."""
