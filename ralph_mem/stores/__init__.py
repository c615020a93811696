"""Lock, read, edit and write: the files of one scope behind one small interface."""
