"""Two diffusion chains, coupled by the measured sum."""
