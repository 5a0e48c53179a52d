# YOLOv2: Darknet-19, one skip and five anchors at stride 32.
extends: rail/yolov3
model:
  network:
    backbone: railzoo.models.Darknet19
    neck: railzoo.models.Passthrough
    head: {anchors_per_cell: 5, widen: 0}
