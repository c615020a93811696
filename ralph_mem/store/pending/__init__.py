"""Pull-request mode: changes wait in files of their own until they are folded."""
