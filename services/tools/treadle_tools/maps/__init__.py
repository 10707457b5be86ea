"""`map`: points and regions on base maps that ship with Treadle."""
