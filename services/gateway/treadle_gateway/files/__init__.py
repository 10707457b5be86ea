"""The files that tools made, and links to them."""
