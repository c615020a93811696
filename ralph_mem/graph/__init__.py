"""Links between memories, and the wider graph that RaiSE reads."""
