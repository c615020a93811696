"""From bytes to blocks that keep their source, and back. No I/O."""
