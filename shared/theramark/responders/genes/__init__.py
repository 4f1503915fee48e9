"""The genes behind the scores: their ranking, their modules, and a panel that stands in for the geometry."""
