"""What an analysis is made of."""
