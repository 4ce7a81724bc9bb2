"""What each model learns, and how it is stored."""
