"""What is asked of the index: search, prime, hubs, and what a hook gives an agent."""
