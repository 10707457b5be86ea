"""The work itself. Only workers import these modules, since their libraries take seconds and 200 MB."""
