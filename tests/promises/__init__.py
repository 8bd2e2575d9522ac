"""One file for each promise of docs/guarantees.md. They share two clusters, which end with this package."""
