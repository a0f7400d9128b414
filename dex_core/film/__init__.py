"""From a scan's values to the light that exposed the film."""
