"""What a generator reads, and how much each part of it weighs."""
