"""Taking memory in from other tools, and exporting it.

`run` finds the files, and a reader turns each into `Contents`. `receipts` compares those with earlier imports, `plan`
decides what is new, and `run` writes that.
"""
