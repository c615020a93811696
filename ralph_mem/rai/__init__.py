"""RaiSE's records, graph and velocity."""
