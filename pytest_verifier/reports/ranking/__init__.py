"""The reports of a ranking of branches."""
