"""Rail surface inspection: from frames to located defects. None of it needs torch."""
