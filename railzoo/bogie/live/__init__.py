"""Many trains: several videos, a watched folder or a stream, and the index of their passes."""
