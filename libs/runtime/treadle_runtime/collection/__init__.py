"""The one mark-and-sweep collector of blobs."""
