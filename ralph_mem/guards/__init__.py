"""Guards: the commands and edits that a memory holds back, and whether a tool call is one of them."""
