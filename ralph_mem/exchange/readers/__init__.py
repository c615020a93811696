"""A reader for each kind of file that `import` takes."""
