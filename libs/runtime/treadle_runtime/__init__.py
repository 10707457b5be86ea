"""What every service stands on: the log, the queues, the thread host, blobs and projections."""
