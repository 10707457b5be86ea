"""Skills: reading them from where they are kept, and the tools with which a model opens them."""
