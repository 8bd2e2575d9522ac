"""What an operator needs to keep Meanwhile running."""
