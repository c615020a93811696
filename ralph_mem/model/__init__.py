"""What a memory is. Nothing here reads or writes a file."""
