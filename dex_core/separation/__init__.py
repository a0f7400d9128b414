"""The ways to take a frame apart, and the steps that they share."""
