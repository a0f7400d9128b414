"""What a separation is asked and what it gives, whichever method makes it. Nothing here imports torch."""
