"""Reading and retiring the tools that the platform built. Tools write, review and register them."""
