"""Wiring ralph-mem into coding agents."""
