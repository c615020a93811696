"""Answering the agents' events."""
