# YOLOv5n, release 6.0.
extends: rail/yolov5
model:
  network:
    backbone: {width: 16, depth: 1}
    neck: {width: 64, depth: 1}
