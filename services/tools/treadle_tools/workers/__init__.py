"""Child processes for work that must be stoppable and bounded, which a thread is not."""
