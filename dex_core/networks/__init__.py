"""The bundled networks. Importing this imports torch."""
