"""What runs inside the sandbox. It is mounted on its own, so it imports nothing else of Treadle's."""
