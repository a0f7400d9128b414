"""Marks made in any paint program: on a plain ground, on a transparent layer, or over a copy of the scan."""
