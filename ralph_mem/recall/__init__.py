"""Recall: the index, ranking and prime."""
