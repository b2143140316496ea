"""Mesh retrieval."""
