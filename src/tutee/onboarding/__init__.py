"""Giving a new domain its own model: select sources, fuse what they know, inject it."""
