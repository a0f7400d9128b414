"""Training the bundled networks. For developers; not installed."""
