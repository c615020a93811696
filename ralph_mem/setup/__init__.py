"""Wiring ralph-mem into agents and git."""
