"""Other readings of a frame, and how to compare them."""
