"""Rolling stock examination: from a video to the state of each bogie part."""
