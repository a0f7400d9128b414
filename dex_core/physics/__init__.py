"""How light adds on film, on numpy arrays or on tensors."""
