"""From a frame to network input, and from network output back to the frame."""
