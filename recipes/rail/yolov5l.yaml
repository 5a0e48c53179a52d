# YOLOv5l, release 6.0.
extends: rail/yolov5
model:
  network:
    backbone: {width: 64, depth: 3}
    neck: {width: 256, depth: 3}
