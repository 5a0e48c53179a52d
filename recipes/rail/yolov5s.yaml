# YOLOv5s, release 6.0.
extends: rail/yolov5
model:
  network:
    backbone: {width: 32, depth: 1}
    neck: {width: 128, depth: 1}
