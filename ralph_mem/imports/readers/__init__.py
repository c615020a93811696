"""A reader for each kind of file that can be imported. `registry` has the table of them."""
