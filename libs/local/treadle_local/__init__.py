"""The embedded stack behind `treadle up`."""
