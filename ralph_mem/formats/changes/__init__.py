"""Changes as they are stored: in the journal, and while they are pending."""
