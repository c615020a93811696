"""Keeping memory sound and worth reading: doctor, gc and tidy."""
