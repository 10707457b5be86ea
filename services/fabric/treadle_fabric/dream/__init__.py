"""The dream cycle: what the fabric concludes, in a process of its own, from what has happened since it last looked."""
