"""Videos, folders of frames and camera streams, read one frame at a time."""

from railzoo.io.video.frames import FrameSource, Problem, VideoFrame
from railzoo.io.video.reader import VideoReader
from railzoo.io.video.writer import write_video

__all__ = ["FrameSource", "Problem", "VideoFrame", "VideoReader", "write_video"]
