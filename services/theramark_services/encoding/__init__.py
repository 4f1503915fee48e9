"""The Encoding service, which owns cohorts."""
