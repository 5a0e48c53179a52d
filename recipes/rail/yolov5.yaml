# YOLOv5s, release 6.0. The other sizes are yolov5n, yolov5m and yolov5l.
extends: rail/yolov3
model:
  network:
    backbone: railzoo.models.CSPDarknetV5
    neck: railzoo.models.CSPPANet
    head: {widen: 0}
