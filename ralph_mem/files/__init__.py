"""The only code that locks and replaces files."""
