"""Bogie inspection: from trackside video to the state of each part. None of it needs torch."""
