"""Take a double-exposed film frame apart into its two photographs."""
