"""Pictures, label files and settings, read as users really save them."""
