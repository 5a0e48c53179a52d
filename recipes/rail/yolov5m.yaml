# YOLOv5m, release 6.0.
extends: rail/yolov5
model:
  network:
    backbone: {width: 48, depth: 2}
    neck: {width: 192, depth: 2}
