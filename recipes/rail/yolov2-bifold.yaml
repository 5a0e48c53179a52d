# YOLOv2 with two skips.
extends: rail/yolov2
model:
  network:
    neck: {skips: 2}
