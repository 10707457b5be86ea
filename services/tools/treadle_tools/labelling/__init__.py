"""`classify` and `extract`: a chat model reads rows or documents, and its answers become typed columns."""
