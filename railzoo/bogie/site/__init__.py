"""One trackside camera: how it sees the track, and which bogies it sees there."""
