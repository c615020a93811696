"""JSON Lines: RaiSE's records, the side file and tasks."""
