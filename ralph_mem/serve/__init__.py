"""The live page: a server on loopback, and the actions that it carries out."""
