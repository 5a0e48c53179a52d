"""Where findings lie on the track, how big they are, and how they change between runs."""
