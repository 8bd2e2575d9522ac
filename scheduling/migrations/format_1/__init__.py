"""Reads what the first release stored, for migration 0004. Like a migration, it imports nothing that may change."""
